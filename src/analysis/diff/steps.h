/* The steps of diff_build, in their order. */
#pragma once

#include "analysis/diff/diff.h"

/* runs.c: reads a side's runs, and leaves out those whose times mean nothing. */
int diff_read_side(struct diff *diff, int side);
/* names.c: adds a run's times to the sums of its side. */
void diff_add_profile(struct diff *diff, int side, const struct profile *profile, bool is_slowest);
/* mismatches.c */
void diff_describe_traits(struct diff *diff, const struct profile *profile, struct diff_run *run);
void diff_warn_of_mismatches(struct diff *diff);
/* verdict.c */
void diff_judge(struct diff *diff, double limit);
/* causes.c */
void diff_explain(struct diff *diff);

const char *diff_keep(struct diff *diff, const char *text);
/* The same, and frees the text. */
const char *diff_take(struct diff *diff, char *text);
/* Welch's test. `grain` is the step in which one run measures it; `known` is not tested. */
struct change diff_test(const struct diff *diff, const struct run_sums sums[SIDES], double grain,
                        double known);

static inline void run_sums_add(struct run_sums *sums, double value, bool is_slowest)
{
    sums->sum += value;
    sums->squares += value * value;
    if (is_slowest)
        sums->in_slowest = value;
}
