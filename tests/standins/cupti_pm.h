/*
 * The work of the stand-in NVIDIA GPUs. Programs append it to the file that STANDIN_GPU_WORK names
 * before they do it, and samplers in any process count from there.
 */
#pragma once

#include "base/common.h"

enum standin_load { LOAD_IDLE, LOAD_TRIAD, LOAD_FMA, LOAD_KINDS };

struct standin_work {
    uint64_t start, end; /* CLOCK_MONOTONIC */
    uint32_t gpu, load;
};

/* The rest is from cuda.c. This reads a variable of the environment. */
int standin_number(const char *variable, int usual);
int standin_capability(void);
/* The clock is the one that a tool has registered, or CLOCK_REALTIME. */
uint64_t standin_clock(void);
/* Launches a kernel that takes exactly `ns`, and waits for it. */
void standin_run(const char *name, struct standin_work work, uint64_t ns);
