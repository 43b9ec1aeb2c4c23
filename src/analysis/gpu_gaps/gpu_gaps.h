/* When GPUs stood idle, and what the CPU was doing then. */
#pragma once

#include "analysis/replay.h"

struct profile;

struct gpu_gaps {
    uint64_t idle_ns;
};

/* The profile's GPU part must be finished. Every member of the team calls this. */
void gpu_gaps_build(struct gpu_gaps *gaps, const struct profile *profile,
                    const struct selection *selection);
void gpu_gaps_free(struct gpu_gaps *gaps);
