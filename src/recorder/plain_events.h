/*
 * Nearly all events are plain begins and ends, and the program waits if we are slower than it. This
 * takes a run of them with everything in registers.
 */
#pragma once

#include "recorder/session.h"

/* The unread part of a chunk. */
struct span {
    const volatile uint64_t *at, *end;
    uint64_t now;
    uint32_t next; /* not 0 if the chunk is finished */
};

/* The wire has only the low 56 bits. No tick lies in the future, or wraps round to it. */
static inline uint64_t span_tick(uint64_t head, uint64_t now)
{
    uint64_t age = (uint64_t)((int64_t)((now << 8) - (head & ~0xffULL)) >> 8);

    return age > now ? now : now - age;
}

/* Stops at anything else, and at whatever needs more than the innermost open region. */
void plain_events_write(struct session *session, struct thread *thread, struct span *span);
