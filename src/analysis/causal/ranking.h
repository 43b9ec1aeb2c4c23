/* For each progress point, the candidates by predicted gain, and whether that order can be trusted.
 */
#pragma once

#include "analysis/causal/fit.h"
#include "analysis/experiments.h"

enum verdict {
    VERDICT_NO_BASELINE,
    VERDICT_TOO_FEW,
    VERDICT_NO_GAIN, /* nothing that was tested gains for certain, or can gain much */
    VERDICT_SETTLED,
};

struct ranked_candidate {
    const struct causal_candidate *code;
    const struct candidate_fit *fit;
    uint64_t samples;
};

struct ranking {
    const struct causal_point *point;
    struct causal_fit fit;
    VEC(struct ranked_candidate) ranked; /* those with experiments, the largest gain first */
    uint32_t experiments;                /* in which the point was visited */
    uint32_t untested;                   /* candidates that run long enough to matter */
    enum verdict verdict;
    double sample_ns;         /* what one sample stands for, on average; NAN with none */
    double more_s, more_runs; /* about what it takes to settle it; NAN if it is, or is unknown */
};

typedef VEC(struct ranking) ranking_vec;

/* Throughput before latency, and then the point with the most experiments. */
ranking_vec rankings_of(const struct experiments *experiments);
void rankings_free(ranking_vec *rankings);

/*
 * Whether progress outruns the samples. A delay then spans several rounds, and threads that meet in
 * each of them cannot overlap it with their own work.
 */
bool ranking_is_coarse(const struct ranking *ranking);

/* "throughput", "latency" or "end_to_end". */
const char *causal_point_kind_name(const struct causal_point *point);
