/*
 * Walks a thread's Python frames without the GIL. A signal can land while the innermost frame is
 * half built or half freed, so the chain is not believed until several frames have proved sound.
 */
#pragma once

#include "runtime/python/interpreter.h"
#include "runtime/unwind/unwind.h"

/* On the outermost of the frames that one native call of the interpreter's loop runs. */
#define PYTHON_FRAME_IS_ENTRY WIRE_FRAME_IN_PROBE

struct python_walk {
    size_t count, entries;
    bool is_cut;    /* there were more than UNWIND_PYTHON_FRAMES, or the chain was broken */
    bool is_nested; /* they are a subinterpreter's, so outer loops may run other frames */
};

/* Fills `python_frames`, leaf first. The thread must be the calling one, or stand still. */
struct python_walk python_frames_read(const struct python_interpreter *python,
                                      uintptr_t thread_state, struct unwinder *unwinder);
