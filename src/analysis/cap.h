/* Fits a timeline into a number of events. */
#pragma once

#include "analysis/replay.h"

/* Narrows `window` to the run's start, or its end, so that it has at most about `most` events.
 * Gives how many it left out. */
uint64_t cap_window(struct run *run, uint64_t wall_ns, uint64_t most, bool keeps_end,
                    struct selection *window);

struct cap {
    uint64_t most_bytes, wall_ns;
    bool keeps_end;
    uint64_t (*size_of)(void *context, const struct selection *window);
    void *context;
};

/*
 * Narrows `window` to the run's start, or its end, until its size is a little under the cap. Gives
 * how many events it left out.
 */
uint64_t cap_to_size(struct run *run, const struct cap *cap, struct selection *window);
