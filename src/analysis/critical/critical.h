/*
 * The chain of work that decides when a run ends. The run is cut into phases where threads wake
 * each other, and a phase lasts as long as its busiest thread. docs/critical-path.md explains it.
 */
#pragma once

#include "analysis/replay.h"

struct profile;

/* A function or a piece of GPU work on the path. */
struct path_step {
    const struct function *function; /* one of these two is NULL */
    const struct label *gpu_work;
    uint64_t ns;
    uint64_t gain_ns; /* only of a function */
};

struct critical_path {
    bool is_known;               /* it takes samples, and all threads */
    bool has_choice;             /* more than one thread or a GPU worked */
    uint64_t rest_ns;            /* neither computing nor GPU work: sleep, I/O, communication */
    VEC(struct path_step) steps; /* the longest first */
    struct schedule *schedule;   /* see phases.h */
    uint64_t *stack_ns,
        *late_ns;      /* by stack: on the path; and the measured waiting that it caused */
    uint64_t *gain_ns; /* by function */
};

/* The rest of the profile must be finished. Every member of the team calls this. */
void critical_build(struct critical_path *path, const struct profile *profile,
                    const struct selection *selection);
void critical_free(struct critical_path *path);

/*
 * For each set of stacks, the most wall time that could be saved if its time vanished. That is not
 * the sum of their gains. A stack whose group is not below the count is in none.
 */
void critical_gains(const struct profile *profile, const uint32_t *group_by_stack,
                    size_t group_count, uint64_t *gains_ns);
/* The wall time that a stack spends on the path. */
uint64_t critical_share_ns(const struct profile *profile, uint32_t stack);
