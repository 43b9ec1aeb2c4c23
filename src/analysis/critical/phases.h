/* A run as a row of phases, each with the threads that could have decided its length. */
#pragma once

#include "analysis/critical/activity.h"

/* A thread in a phase. Times are wall time. */
struct runner {
    uint32_t phase, track;
    double busy_ns;     /* its work, and its waits for the GPU */
    double gpu_wait_ns; /* part of that */
    double sample_ns;   /* what one sample stands for */
    double stands_for;  /* itself, and like threads that were left out */
    bool meets_peers;
    bool runs_on; /* into the next phase, with no wait between */
    bool may_be_background;
};

struct phase {
    uint64_t from, to;
    uint32_t first_runner, runner_count; /* the busiest first */
    double active_ns;                    /* in which any thread or GPU worked */
    double foreground_ns;                /* the same, without what may be background */
    double lock_users_ns;                /* the work of the threads that waited for locks */
    double gpu_ns;                       /* of the process whose GPUs were busiest */
    uint32_t gpu_process;
};

/* A stack's part of a runner's time. */
struct effort {
    uint32_t runner, stack;
    double ns;
};

struct schedule {
    VEC(struct phase) phases;
    VEC(struct runner) runners;
    VEC(struct effort) efforts; /* by runner */
};

#define MOST_RUNNERS 32 /* in a phase */

/* Fills in the phases and the runners. */
void phases_find(struct schedule *schedule, const struct activity *activity);

/* How a phase's time is made up. */
struct pace {
    double longest_ns; /* of its runners */
    double length_ns;  /* what their work accounts for */
    double turns;      /* the part of the others' work that fell into the waits of the busiest */
};

struct pace phase_pace(const struct schedule *schedule, const struct phase *phase);
