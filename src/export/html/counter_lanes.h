/* Counters and metrics over time: for each name, the mean of the processes or GPUs that have it. */
#pragma once

#include "export/html/bins.h"
#include "export/html/parts.h"

/* For each category, so that a node's many CPUs cannot crowd out the program's own counters. */
#define MOST_COUNTER_LANES 24

struct counter_lanes {
    const struct run *run;
    const struct bins *bins;
    VEC(struct counter_lane) lanes; /* by label */
    VEC(struct held_value) held;
    struct map held_links;
    size_t seen[CATEGORY_COUNT], left_out;
};

void counter_lanes_see(struct counter_lanes *counters, const struct instant *value);
/* Adds `counters` and `counters_left_out`, and frees the lanes. */
void counter_lanes_finish(struct counter_lanes *counters, json_t *timeline);
