/*
 * From the experiments at one progress point to the gain that each candidate would bring. It knows
 * nothing of runs or names, so the recorder can call it between experiments. It costs O(n log n).
 *
 * A speed-up is the share of a candidate's time that is taken away, and a gain is the share of the
 * time for one unit of progress that goes with it. Both are fractions.
 */
#pragma once

#include "base/vec.h"

/* Candidates are compared at the tested speed-up that is nearest to this. */
#define FIT_RANKING_SPEEDUP 0.5
/* An interval that reaches no further than this from its gain is narrow enough to act on. */
#define FIT_WANTED_MARGIN 0.05

/* One experiment, as one progress point saw it. */
struct trial {
    uint32_t candidate; /* an index */
    uint32_t series;    /* its run: a baseline from the same one is preferred */
    uint64_t start_ns;  /* only orders the trials of a series */
    double speedup;     /* 0 for a baseline, which serves every candidate */
    double units;       /* visits or requests; a trial without any is not used */
    double cost_ns;     /* what they took together, less the pauses */
    /* For the phase correction; may be 0. */
    double elapsed_ns, virtual_ns; /* with the pauses, and without */
    double selected_ns, selected_samples;
};

typedef VEC(struct trial) trial_vec;

/* With its 95% confidence interval. What cannot be told yet is NAN. */
struct gain {
    double value, low, high;
};

/* What was measured at one speed-up, with no curve assumed. */
struct curve_point {
    double speedup;
    struct gain gain;
    uint32_t trials;
};

struct candidate_fit {
    uint32_t trials;    /* with a speed-up, and used */
    uint32_t disturbed; /* left out, as far slower than their like */
    struct gain gain;   /* at the fit's `speedup` */
    double slope, knee; /* the fitted curve is slope * min(speed-up, knee) */
    double phase_share; /* the part of the run in which it is active; all gains are scaled by it */
    VEC(struct curve_point) curve;
};

struct causal_fit {
    double speedup;
    uint32_t baselines, disturbed_baselines;
    double baseline_ns; /* for one unit; NAN without a baseline */
    double noise;       /* the relative standard deviation of one baseline; NAN if unknown */
    VEC(struct candidate_fit) candidates; /* by index */
};

/* The whole of the runs, in and out of experiments. */
struct fit_totals {
    double elapsed_ns;
    const double *sampled_ns; /* by candidate; 0 if unknown */
};

/* `totals` may be NULL, for no phase correction. The trials may be in any order. */
void causal_fit_build(struct causal_fit *fit, const trial_vec *trials, size_t candidate_count,
                      const struct fit_totals *totals);
void causal_fit_free(struct causal_fit *fit);

/* Half the width of the interval; NAN if there is none. */
static inline double gain_margin(struct gain gain)
{
    return (gain.high - gain.low) / 2;
}
