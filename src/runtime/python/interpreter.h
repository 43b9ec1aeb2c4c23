/* Finds CPython among the loaded modules, and the calling thread's state in it. */
#pragma once

#include <link.h>

#include "format/python_layout.h"
#include "runtime/probes.h"

#define PYTHON_EVAL_PARTS 4

struct python_interpreter {
    const struct python_layout *layout;
    uint32_t version; /* as PY_VERSION_HEX */
    uintptr_t code_type, frame_type;

    /* The module that holds it, which may be the program. */
    uint32_t module;
    uintptr_t bias, code_start, code_size;
    bool is_in_library;     /* so dlclose may take it away */
    bool is_in_application; /* it is linked into a program that has other code too */
    /* _PyEval_EvalFrameDefault, and then what the compiler has split from it. */
    struct python_code_range {
        uintptr_t start, size;
    } eval[PYTHON_EVAL_PARTS];

    uintptr_t (*this_thread)(void), (*main_interpreter)(void);
    const volatile uintptr_t *finalizing_thread;
};

extern const struct python_interpreter *_Atomic python_found;
extern _Atomic uint32_t python_readers, python_closers;

/* For each module, before its constructors run. Leaves a note if it is a Python we cannot read. */
void python_look_in(const struct link_map *map);
/* Around each dlclose. Between them, an interpreter in a library is not read. */
void python_before_close(void);
void python_after_close(void);

/* The rest is safe in signal handlers. */

/* NULL unless the process has one that can be read now. It stays loaded until it is released. */
static inline const struct python_interpreter *python_hold(void)
{
    const struct python_interpreter *python = python_found;

    if (!python || !python->is_in_library)
        return python;
    python_readers++;
    if (!python_closers && python_found)
        return python;
    python_readers--;
    return NULL;
}

static inline void python_release(const struct python_interpreter *python)
{
    if (python->is_in_library)
        python_readers--;
}

static inline bool python_is_eval(const struct python_interpreter *python, uintptr_t address)
{
    for (size_t i = 0; i < PYTHON_EVAL_PARTS; i++)
        if (address - python->eval[i].start < python->eval[i].size)
            return true;
    return false;
}

/*
 * The calling thread's PyThreadState, whether or not it holds the GIL; 0 if it has none. Before
 * 3.12, a thread that enters several interpreters gets that of the first.
 */
static inline uintptr_t python_thread_state(const struct python_interpreter *python)
{
    uintptr_t state = probes_call_unseen(python->this_thread),
              finalizing = *python->finalizing_thread;

    /* The thread that finalises frees the others' states, and they are not told. */
    return !finalizing || finalizing == state ? state : 0;
}

static inline bool python_is_in_subinterpreter(const struct python_interpreter *python,
                                               uintptr_t thread_state)
{
    return *(const uintptr_t *)(thread_state + (uintptr_t)python->layout->thread_interpreter) !=
           python->main_interpreter();
}
