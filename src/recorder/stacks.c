#include "recorder/stacks.h"

/* For a thread whose start we did not see. */
#define GUESSED_ROOM_ABOVE MIB
#define GUESSED_SIZE (9 * MIB)
#define MAX_KNOWN_INNER 1024

static bool holds(struct depth_range range, uint64_t depth)
{
    return ((depth - range.start) & WIRE_POSITION_MASK) < range.size;
}

static struct depth_range range_of(const struct stacks *stacks, uint64_t stack)
{
    return (struct depth_range){stacks_depth(stacks, stack >> WIRE_SITE_BITS),
                                (stack & WIRE_SITE_MASK) * WIRE_STACK_UNIT};
}

void stacks_start(struct stacks *stacks, const struct wire_thread *slot, uint64_t position)
{
    uint64_t own = slot->stack, size = (own & WIRE_SITE_MASK) * WIRE_STACK_UNIT;

    stacks->top = size ? own >> WIRE_SITE_BITS : position + GUESSED_ROOM_ABOVE;
    stacks->size = size ? size : GUESSED_SIZE;
    stacks_set_signal(stacks, slot->signal_stack);
}

uint64_t stacks_rank(const struct stacks *stacks, uint64_t depth)
{
    if (holds(stacks->signal, depth))
        return 2 * STACKS_AWAY + depth;
    return depth >= stacks->size || holds(stacks->inner, depth) ? STACKS_AWAY + depth : depth;
}

void stacks_set_signal(struct stacks *stacks, uint64_t stack)
{
    stacks->signal = range_of(stacks, stack);
}

void stacks_add_coroutine(struct stacks *stacks, uint64_t stack)
{
    struct depth_range range = range_of(stacks, stack);
    size_t kept = 0;

    if (range.start >= stacks->size)
        return;
    /* One that it overlaps is no longer in use. */
    vec_each (known, &stacks->known_inner)
        if (!holds(*known, range.start) && !holds(range, known->start))
            stacks->known_inner.items[kept++] = *known;
    stacks->known_inner.count = MIN(kept, MAX_KNOWN_INNER - 1);
    vec_push(&stacks->known_inner, range);
}

void stacks_switch(struct stacks *stacks, uint64_t depth)
{
    stacks->inner = (struct depth_range){0};
    vec_each (known, &stacks->known_inner)
        if (holds(*known, depth))
            stacks->inner = *known;
}

void stacks_see(struct stacks *stacks, uint64_t depth)
{
    size_t kept = 0;

    if (stacks_rank(stacks, depth) >= STACKS_AWAY)
        return;
    /* A coroutine that ends goes back without a word, and its stack ends with the frame it is in.
     */
    stacks->inner.size = 0;
    vec_each (known, &stacks->known_inner)
        if (known->start + known->size <= depth)
            stacks->known_inner.items[kept++] = *known;
    stacks->known_inner.count = kept;
}
