/* Reads words of a stack without ever faulting, wherever a pointer leads. */
#pragma once

#include "runtime/sys.h"

/* A thread's own stack, or zeros. All of it above the stack pointer is mapped. */
struct stack_bounds {
    uintptr_t low, top;
    bool is_first; /* the process's first thread, whose top is where the kernel started it */
};

struct stack_memory {
    uintptr_t start, size; /* known to be readable */
    uintptr_t probed_page;
};

/* For an address that is only a guess: a stack can have guard pages inside it. */
static inline bool stack_read_guess(struct stack_memory *memory, uintptr_t address, uint64_t *word)
{
    uintptr_t page = address & ~(CPU_PAGE_SIZE - 1);

    if (address % sizeof(*word) || !page || (page != memory->probed_page && !sys_is_readable(page)))
        return false;
    memory->probed_page = page;
    *word = *(const uint64_t *)address;
    return true;
}

static inline bool stack_read(struct stack_memory *memory, uintptr_t address, uint64_t *word)
{
    if (unlikely(!address || address - memory->start >= memory->size))
        return stack_read_guess(memory, address, word);
    __builtin_memcpy(word, (const void *)address, sizeof(*word));
    return true;
}

/* Coroutines and signal handlers run on other stacks, whose pages are probed one by one. */
static inline void stack_trust(struct stack_memory *memory, struct stack_bounds bounds,
                               uintptr_t sp)
{
    if (sp >= bounds.low && sp < bounds.top) {
        memory->start = sp - CPU_RED_ZONE;
        memory->size = bounds.top - memory->start;
    }
}
