/*
 * What each trial would have taken with no speed-up. Machines drift and programs have phases, so
 * that is taken from the baselines nearest to it in time, less those that something disturbed.
 */
#pragma once

#include "analysis/causal/fit.h"
#include "base/statistics.h"

/* A trial, and the baselines that it is compared with. */
struct observation {
    const struct trial *trial;
    double gain;
    double weight;         /* its work, where that of a mean baseline is 1 */
    double unchanged_ns;   /* the time that its work takes with no speed-up */
    uint32_t first, end;   /* indexes of baselines */
    double baseline_units; /* of those together */
    bool is_disturbed;
    double influence; /* see baselines_variance */
};

struct baselines {
    VEC(const struct trial *) kept; /* in the order of time */
    uint32_t disturbed;
    double mean_cost_ns, unit_ns;
    struct variance noise;  /* of one, relative */
    double usual_deviation; /* the same without the outliers, and as a standard deviation */
    double *influences;
};

/* The trials must outlast it. */
void baselines_find(struct baselines *baselines, const trial_vec *trials);
void baselines_free(struct baselines *baselines);

/* Needs a baseline. */
struct observation baselines_compare(const struct baselines *baselines, const struct trial *trial);
/* What their noise adds to the sum of the gains, each times its `influence`. */
struct variance baselines_variance(const struct baselines *baselines,
                                   const struct observation observations[], size_t count);

/* How much slower than its like, as a share, something must be to count as disturbed. */
double disturbance_limit(double deviation);

static inline bool trial_is_usable(const struct trial *trial)
{
    return trial->units > 0 && (trial->cost_ns > 0 || trial->speedup > 0);
}
