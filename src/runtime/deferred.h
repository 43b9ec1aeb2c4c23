/*
 * Keeps the probe events of a signal handler that has landed in the middle of another event, until
 * the thread's stream is free again.
 */
#pragma once

#include <stdatomic.h>

#include "runtime/sys.h"

#define DEFERRED_MAX_EVENTS (4 * MIB)

struct deferred {
    struct deferred_event {
        uint64_t head, place; /* the head is 0 until it is whole */
    } * _Atomic events;
    _Atomic size_t count;
    size_t taken;
};

/* May interrupt itself. False if there is no room. */
bool deferred_add(struct deferred *deferred, struct deferred_event event);
/* With signals blocked: gives the oldest. False if there is none. */
bool deferred_take(struct deferred *deferred, struct deferred_event *event);
/* Drops the events and their memory. */
void deferred_free(struct deferred *deferred);
