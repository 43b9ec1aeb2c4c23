/* Walks a stack by .eh_frame. Takes no lock, allocates nothing, and survives any pointer. */
#pragma once

#include "format/wire.h"
#include "runtime/unwind/cfi.h"
#include "runtime/unwind/modules.h"
#include "runtime/unwind/stack_memory.h"

#define UNWIND_PYTHON_FRAMES 4096

struct return_slot {
    uintptr_t position, address;
};

/* All the working memory of one walk, so that little of the stack is needed. */
struct unwinder {
    uint64_t registers[CPU_REGISTERS], caller[CPU_REGISTERS];
    struct stack_memory memory;
    struct module module;
    struct eh_entry entry;
    size_t frame_count;
    struct return_slot *next_slot, *slots_end; /* if set, they get each return address */
    uint16_t last_walk[64];                    /* the cache entries that it used */
    uint64_t frames[WIRE_MAX_FRAMES];
    struct cfi_machine cfi;
    struct module_scratch scratch;
    uint64_t python_frames[UNWIND_PYTHON_FRAMES];
};

/* Starts from `registers` and appends to `frames`, leaf first. Says whether it reached the root. */
bool unwind(struct unwinder *unwinder, struct stack_bounds bounds);
uint64_t unwind_frame_of(struct unwinder *unwinder, uintptr_t address);
/* Moves `registers` on, if they are at a jump into a stub. */
void unwind_skip_patch(struct unwinder *unwinder);
