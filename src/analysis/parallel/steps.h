/*
 * Cuts each thread's time into steps: some computing, and then calls that may wait for others. Both
 * sides of a message, a collective or a barrier work out the same key for it, each by itself.
 */
#pragma once

#include "analysis/parallel/parallel.h"
#include "analysis/parallel/roles.h"

/* The computing that led up to a call. Calls that came between take up the rest of the span. */
struct stretch {
    uint64_t from, to, computing_ns;
};

/* A thread got to a point that another may have waited for. */
struct arrival {
    uint64_t key;
    uint32_t track;
    bool ran_tasks; /* threads worked in this barrier, so its time is no wait */
    struct placed_call site;
    struct stretch stretch;
    uint64_t first_seen; /* in a thread's first step, whose start is not recorded; else 0 */
};

enum wait_kind {
    WAIT_FOR_ALL_RANKS, /* all leave it in step */
    WAIT_FOR_SOME_RANKS,
    WAIT_FOR_RECEIVER, /* only if that came before the call ended */
    WAIT_FOR_THREADS,
};

/* A thread may have waited for the arrivals with this key. One call can give many in a row. */
struct possible_wait {
    uint64_t key;
    uint32_t track, threads; /* how many threads meet */
    enum wait_kind kind;
    uint64_t start, most_ns;
    struct stretch stretch;
    uint64_t first_seen; /* as in an arrival */
};

/* Either may be NULL. */
struct step_visitor {
    void (*arrival)(void *context, const struct arrival *arrival);
    void (*possible_wait)(void *context, const struct possible_wait *wait);
};

/* What all passes over one run share. */
struct survey {
    struct run *run;
    const struct selection *selection;
    uint64_t wall_ns;
    uint8_t *roles;
    uint32_t *jobs; /* by process: how many earlier ones had its rank, as in a script of mpiruns */
};

struct stepper {
    const struct survey *given;
    struct step_visitor visitor;
    void *context;
    VEC(struct step_lane) lanes;
};

/* The first four are a replay's callbacks, with a stepper as the context. */
void steps_begin(void *context, const struct region *region);
void steps_end(void *context, const struct region *region);
void steps_repeat(void *context, const struct repeat *repeat);
void steps_sample(void *context, const struct sample *sample);
/* Also frees it. */
void steps_finish(struct stepper *stepper);

/* With nothing but the loop between the polls, all of the span is waiting. */
static inline uint64_t repeat_waiting_ns(const struct repeat *repeat)
{
    uint64_t span = repeat->end - MIN(repeat->start, repeat->end);
    uint64_t inside = MIN((uint64_t)repeat->durations.sum, span);

    return (span - inside) / MAX(repeat->durations.count, 1) < NS_PER_US ? span : inside;
}
