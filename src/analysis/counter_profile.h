/* The hardware counters' part of a profile: by kernel, and by set over the whole selection. */
#pragma once

#include "analysis/counter_history.h"

/* The runs of one kernel that were counted whole, by all the sets that have the same columns. */
struct kernel_counts {
    struct counter_totals totals;
    uint64_t calls;
    uint64_t short_calls; /* estimates for runs that were shorter than the interval */
};

typedef VEC(struct kernel_counts) kernel_counts_vec;

struct counter_profile {
    struct counter_history *history; /* NULL if there are no counters */
    id_vec first_like;               /* by set: the first one with the same columns */
    VEC(struct counter_totals) sets; /* the selected ones */
};

void counter_profile_start(struct counter_profile *profile, struct run *run);
void counter_profile_add_kernel(struct counter_profile *profile, const struct run *run,
                                kernel_counts_vec *counts, const struct slice *kernel);
void counter_profile_finish(struct counter_profile *profile, const struct run *run,
                            const struct selection *selection);
void counter_profile_free(struct counter_profile *profile);
void kernel_counts_free(kernel_counts_vec *counts);

/* The mean length of the samples in the totals; 0 if there are none. */
static inline uint64_t counter_totals_interval_ns(const struct counter_totals *totals)
{
    return totals->samples ? totals->covered_ns / totals->samples : 0;
}
