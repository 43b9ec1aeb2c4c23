/* Fits a timeline into a number of events. */
#pragma once

#include "analysis/replay.h"

/* Narrows `window` to the run's start, or its end, so that it has at most about `most` events.
 * Gives how many it left out. */
uint64_t cap_window(struct run *run, uint64_t wall_ns, uint64_t most, bool keeps_end,
                    struct selection *window);
