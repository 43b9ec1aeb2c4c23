/* The chain of work that decides when a run ends. */
#pragma once

#include "analysis/replay.h"

struct profile;

struct critical_path {
    uint64_t *stack_ns; /* by stack */
};

/* The rest of the profile must be finished. Every member of the team calls this. */
void critical_build(struct critical_path *path, const struct profile *profile,
                    const struct selection *selection);
void critical_free(struct critical_path *path);

/* The most wall time that could be saved if the function's self time vanished. */
uint64_t critical_gain_ns(const struct profile *profile, const struct function *function);
/* The wall time that a stack spends on the path. */
uint64_t critical_share_ns(const struct profile *profile, uint32_t stack);
