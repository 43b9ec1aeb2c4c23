/* Turns a place in a Python code object into a frame of the wire. Safe in signal handlers. */
#pragma once

#include "runtime/python/interpreter.h"
#include "runtime/unwind/modules.h"

static inline uintptr_t python_word(uintptr_t object, int offset)
{
    return *(const volatile uintptr_t *)(object + (uintptr_t)offset);
}

static inline int32_t python_int(uintptr_t object, int offset)
{
    return *(const volatile int32_t *)(object + (uintptr_t)offset);
}

static inline uint8_t python_byte(uintptr_t object, int offset)
{
    return *(const volatile uint8_t *)(object + (uintptr_t)offset);
}

/* `code` must be alive. `offset` counts bytes of instructions, and is negative before the first. */
uint64_t python_code_frame(const struct python_interpreter *python, uintptr_t code, int64_t offset,
                           struct module_scratch *scratch);
