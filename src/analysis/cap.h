/* Fits a timeline into a number of bytes. */
#pragma once

#include "analysis/replay.h"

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
