/*
 * Compares what late threads did with what those who waited for them did in the same step. Code
 * that both ran cancels out, so what is left is the cause, wherever in the step it ran.
 */
#pragma once

#include "analysis/parallel/steps.h"
#include "analysis/parallel/subjects.h"

/* Weights are whole numbers of this part, so that sums do not depend on their order. */
#define WEIGHT_UNIT 0x1p24

/* The time of a track in a span counts towards an account, for it or against it. */
struct weighted_span {
    uint32_t track, account;
    uint64_t from, to;
    int64_t weight;
    bool counts_calls; /* among threads, communication is work like any other */
};

typedef VEC(struct weighted_span) weighted_span_vec;

/* The weighted time of a function, or else of a region, in an account. */
struct excess {
    uint32_t account, function, region, unused;
    int64_t ns;
    uint64_t variance_us2; /* from sampling */
};

typedef VEC(struct excess) excess_vec;

/* Sorts the spans, and joins those that are the same. */
void weighted_spans_join(weighted_span_vec *spans);
/* The spans must be joined. Every member of the team gets the same list, in some order. */
excess_vec contrast(const struct survey *given, const weighted_span_vec *spans,
                    struct subjects *subjects);
