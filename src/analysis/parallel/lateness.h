/*
 * Finds out who was late for whom. One pass keeps a bounded number of possible waits: every long
 * one, and a share of the short ones that stands for the rest. A second finds the arrivals that
 * they waited for. Which are kept does not depend on the order of events or the size of the team.
 */
#pragma once

#include "analysis/parallel/steps.h"

struct wait_sample {
    VEC(struct possible_wait) waits;
    unsigned level; /* a wait of 2^level ns or more is sure to be kept */
};

/* One thread waited for another, which had computed for longer. */
struct lateness {
    enum scope scope;
    struct placed_call site;
    uint32_t late_track, early_track;
    struct stretch late, early;
    double gain_ns; /* its part in the slowest minus the mean */
};

typedef VEC(struct lateness) lateness_vec;

/* A step_visitor's callback, with a wait_sample as the context. A zeroed one is empty. */
void wait_sample_add(void *context, const struct possible_wait *wait);
/* Uses up the sample. Every member of the team gets the same list. */
lateness_vec lateness_find(struct wait_sample *sample, const struct survey *given,
                           const struct parallel *parallel);
/* Without a timeline: the slowest rank against each other one, over the whole run. */
lateness_vec lateness_of_totals(const struct parallel *parallel, const id_vec *tracks);
