/*
 * Orders the stack positions of a thread's probes. A depth is the distance below the top of the
 * thread's own stack, in the 40 bits that the wire has. Whatever is on a coroutine's stack counts
 * as inside all that is on the thread's own, and a signal stack as inside both.
 */
#pragma once

#include "base/vec.h"
#include "format/wire.h"

struct depth_range {
    uint64_t start, size;
};

struct stacks {
    uint64_t top, size; /* of the thread's own; the size is 0 until the first probe */
    struct depth_range signal;
    struct depth_range inner; /* the coroutine's that it is on, if that lies inside its own */
    VEC(struct depth_range) known_inner;
};

static inline uint64_t stacks_depth(const struct stacks *stacks, uint64_t position)
{
    return (stacks->top - position) & WIRE_POSITION_MASK;
}

/* `position` is that of the thread's first probe. */
void stacks_start(struct stacks *stacks, const struct wire_thread *slot, uint64_t position);
/* Greater for what is further in. */
uint64_t stacks_rank(const struct stacks *stacks, uint64_t depth);
/* The least rank of all that is not on the thread's own stack. */
#define STACKS_AWAY (WIRE_POSITION_MASK + 1)

/* Both take what wire_stack gives. */
void stacks_set_signal(struct stacks *stacks, uint64_t stack);
void stacks_add_coroutine(struct stacks *stacks, uint64_t stack);
void stacks_switch(struct stacks *stacks, uint64_t depth);
/* The thread is at that depth. */
void stacks_see(struct stacks *stacks, uint64_t depth);
