/* What the runners of each phase worked on, and what the busiest GPUs ran meanwhile. */
#pragma once

#include "analysis/critical/phases.h"

/* A kernel's or a copy's part of the GPU time of a phase. */
struct gpu_effort {
    uint32_t phase, label;
    double share;
};

typedef VEC(struct gpu_effort) gpu_effort_vec;

/*
 * Replays the run and fills in the efforts, without work that nothing waited for: that of
 * background threads, and that behind GPU work. Every member of the team calls this.
 */
gpu_effort_vec efforts_find(struct schedule *schedule, const struct activity *activity);
