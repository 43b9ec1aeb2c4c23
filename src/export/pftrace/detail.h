/* How much detail a Perfetto trace keeps, so that a browser can load it. */
#pragma once

#include "base/common.h"

/* The kinds of event that are thinned, each by a rule of its own. */
enum detail_kind { DETAIL_SLICES, DETAIL_MARKS, DETAIL_POINTS, DETAIL_SAMPLES, DETAIL_KINDS };

/* A zeroed one keeps everything. */
struct pftrace_detail {
    /* What is shorter or closer than this many ns is merged. Of samples, one in so many is kept. */
    uint64_t grain[DETAIL_KINDS];
};

/* Durations, or gaps between neighbours, by their number of bits. */
struct detail_spans {
    uint64_t counts[65], sums[65];
};

/* What one pass over a run wrote, or would have. */
struct pftrace_census {
    uint64_t events[DETAIL_KINDS];
    struct detail_spans spans[DETAIL_SAMPLES];
};

static inline void detail_count_span(struct detail_spans *spans, uint64_t ns)
{
    int bits = ns ? 64 - __builtin_clzll(ns) : 0;

    spans->counts[bits]++;
    spans->sums[bits] += ns;
}

uint64_t detail_events(const struct pftrace_census *census);
/*
 * Gives up detail in the kinds that took more than their share of `most_events`, in a pass with
 * that detail. False if there is none left to give up.
 */
bool detail_coarsen(struct pftrace_detail *detail, const struct pftrace_census *census,
                    uint64_t most_events);
/* What is given up, in a sentence. Allocated; NULL if nothing is. */
char *detail_describe(const struct pftrace_detail *detail);
