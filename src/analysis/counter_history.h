/*
 * All that a run's GPU counters counted, to be asked for by window of time or by kernel. The spans
 * are in temporary files, so memory does not grow with them. Questions are fastest in order of
 * time.
 */
#pragma once

#include "analysis/counter_totals.h"
#include "analysis/replay.h"

/* Replays the whole run, if it has counters. NULL, with error_set, if there is no room for it. */
struct counter_history *counter_history_open(struct run *run);
void counter_history_close(struct counter_history *history);
/* One that the run keeps, for all its outputs. NULL if it has no counters, or with a note. */
struct counter_history *counter_history_of(struct run *run);

/* Empty totals that know the set's constants, and whether it is unavailable. Free them. */
struct counter_totals counter_history_totals(const struct counter_history *history, uint32_t set);

/* Adds from `from` to `to`. A span that is partly inside counts in proportion. */
void counter_history_add_window(struct counter_history *history, struct counter_totals *totals,
                                uint64_t from, uint64_t to);

/* Whether the slice is a kernel that the set could have counted: of its GPU, and of its process. */
bool counter_set_covers(const struct run *run, const struct run_counter_set *set,
                        const struct slice *slice);

/*
 * Adds one run of a kernel; false if the set has nothing of it. From SPANS_OF_DEVICE that is an
 * estimate: a span's counts are shared among the kernels that overlap it, by their time in it.
 */
bool counter_history_add_kernel(struct counter_history *history, struct counter_totals *totals,
                                const struct slice *kernel);

/* One run of a kernel, or NULL unless all of it was counted. It lasts until the set's next one. */
struct counter_totals *counter_history_of_kernel(struct counter_history *history, uint32_t set,
                                                 const struct slice *kernel);
/* Whether its values are estimates from samples that are longer than it is. */
bool counter_history_is_too_short(const struct counter_history *history, uint32_t set,
                                  const struct slice *kernel);

/* The totals are of that span alone, and last for the call. */
typedef void span_visitor(void *context, const struct counted_span *span,
                          struct counter_totals *totals);

/* Each span that starts in the selection's window, in order of time. */
void counter_history_visit(struct counter_history *history, uint32_t set,
                           const struct selection *selection, span_visitor *visit, void *context);

/* The kernel's own spans, or from SPANS_OF_DEVICE, all that overlap it. */
void counter_history_visit_kernel(struct counter_history *history, uint32_t set,
                                  const struct slice *kernel, span_visitor *visit, void *context);

/* A set over the whole run. */
struct counter_extent {
    uint64_t start, end;  /* of its first span and its last */
    uint64_t samples;     /* that are not lost */
    uint64_t interval_ns; /* their mean length, as measured; 0 if there are none */
};

struct counter_extent counter_history_extent(const struct counter_history *history, uint32_t set);
