/* What one set of GPU counters counted in some spans, or parts of spans, by hardware instance. */
#pragma once

#include "analysis/run.h"
#include "devices/groups/formula.h"

struct counter_totals {
    const struct run_counter_set *of;
    /* The time that was asked for. What is neither covered nor lost was not counted at all. */
    uint64_t window_ns, covered_ns, lost_ns;
    uint64_t samples, lost_samples; /* those that touch it, even in part */
    const char *why_unavailable;    /* NULL, unless its hardware counters are not to be believed */
    /* The rest is read through the functions below. */
    const double *constants; /* laid out as the sums are; NULL if the spans are to give them */
    double *sums, *settled, weight;
    const double **values;
    bool is_settled;
};

void counter_totals_start(struct counter_totals *totals, const struct run_counter_set *of);
/* Back to nothing, for another window. */
void counter_totals_clear(struct counter_totals *totals);
void counter_totals_free(struct counter_totals *totals);

/* Adds `share` of a span's counts, and its levels for `ns`. It leaves `window_ns` alone. */
void counter_totals_add_span(struct counter_totals *totals, const struct counted_span *span,
                             double share, uint64_t ns);
/* Both must be of one set. */
void counter_totals_merge(struct counter_totals *totals, const struct counter_totals *more);

/*
 * A column by instance: counts as sums, levels as means over time, and constants as they are. NULL
 * if it is derived, or if nothing is known. It lasts until the totals change.
 */
const double *counter_totals_instances(struct counter_totals *totals, size_t column);
/* The sum of a column's instances, or its formula, in which `time` is the time covered. */
struct formula_result counter_totals_value(struct counter_totals *totals, size_t column);

/* Whether `why_unavailable` applies to a column. Sensors and times stand without the counters. */
static inline bool counter_totals_withhold(const struct counter_totals *totals, size_t column)
{
    return totals->why_unavailable && (!totals->samples || totals->of->needs_hardware[column]);
}

/* Whether all of the time was counted, but for rounding. */
static inline bool counter_totals_are_whole(const struct counter_totals *totals)
{
    return totals->samples && !totals->lost_samples &&
           totals->covered_ns >= totals->window_ns - totals->window_ns / 1000;
}
