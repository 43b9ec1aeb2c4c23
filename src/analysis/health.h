/* How far a run's numbers can be trusted. */
#pragma once

#include "analysis/run.h"

struct selection;

struct health {
    const struct selection *filter; /* NULL unless the profile is of a part of the run */
    uint64_t samples, stacks_truncated, regions_cut;
    bool is_complete;
    uint64_t events_lost;
    double overhead_percent; /* of the CPU time; NaN if that is unknown */
};

/*
 * Call after a replay, with the samples, stacks and regions counted. Adds a note to the run for
 * each kind of loss, and puts losses first. `cpu_ns` is 0 if it is unknown.
 */
void health_assess(struct health *health, struct run *run, uint64_t cpu_ns, uint64_t sampled_ns);
/* Then, if the profile is only of `filter`: says what that leaves out. Losses are the whole run's.
 */
void health_narrow(struct health *health, struct run *run, const struct selection *filter);
