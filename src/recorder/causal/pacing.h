/*
 * Times one experiment. It starts and ends on a visit to one progress point, the pacer, so that it
 * holds a whole number of that point's periods, however few.
 */
#pragma once

#include "recorder/causal/lab.h"

struct pacer {
    bool is_chosen;
    size_t point;
    uint64_t period_ns;        /* as last seen */
    double baseline_period_ns; /* in the last baseline, if the point has had one */
    struct snapshot since;
};

/* Waits until some point is making progress. False once there are to be no more experiments. */
bool pacing_choose(struct pacer *pacer, struct lab *lab);
/* Lets the program settle under the choice, measures it, and records what it can. */
void pacing_run(struct pacer *pacer, struct lab *lab, const struct choice *choice);
