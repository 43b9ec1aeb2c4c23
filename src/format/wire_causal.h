/*
 * The causal experiment under way, which the recorder publishes and every process of the job obeys.
 * A sample is charged to its innermost frame that is in scope. If that frame is also selected, the
 * speed-up's share of the sample is added to a delay, for which every other thread then pauses.
 * Time less that delay is the time of a program in which the selected code is that much faster.
 */
#pragma once

#include <stdatomic.h>

#include "base/common.h"

#define WIRE_MAX_SCOPE_RANGES 131072
#define WIRE_MAX_SELECTED_RANGES 8192

/* Frames, as samples have them, from `start` up to but not including `end`. */
struct wire_frame_range {
    uint64_t start, end;
};

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): it keeps writers on separate lines */
struct wire_causal {
    /* Odd while the recorder changes the fields up to `delay_ns`. No sample counts then. */
    _Alignas(64) _Atomic uint32_t edition;
    uint32_t speedup_percent;             /* 0 in a baseline, and between experiments */
    uint32_t scope_count, selected_count; /* none is selected between experiments */
    _Atomic uint64_t forgiven_ns;         /* the delay of earlier experiments, which no one owes */
    /* Each is sorted, with no overlaps. */
    struct wire_frame_range scope[WIRE_MAX_SCOPE_RANGES], selected[WIRE_MAX_SELECTED_RANGES];

    /* The program only adds to these, so an experiment has the difference of two readings. */
    _Alignas(64) _Atomic uint64_t delay_ns;
    _Alignas(64) _Atomic uint64_t selected_samples, selected_ns; /* in baselines too */
};

/* The recorder makes each change between these two. */
static inline void wire_causal_begin_change(struct wire_causal *causal)
{
    causal->edition |= 1;
}

static inline void wire_causal_end_change(struct wire_causal *causal)
{
    causal->edition++;
}

/* Call when an experiment starts or ends, so that what is still owed does not slow the next. */
static inline void wire_causal_forgive(struct wire_causal *causal)
{
    causal->forgiven_ns = causal->delay_ns;
}
