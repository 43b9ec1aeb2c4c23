/*
 * The NVIDIA source. The CUDA driver loads it on first use, through CUDA_INJECTION64_PATH, and so
 * does each library that has NVTX in it, through NVTX_INJECTION64_PATH.
 */
#pragma once

#include "plugins/cuda/cupti_abi.h"
#include "runtime/plugin.h"

extern const struct sonde_runtime *runtime;
extern struct cupti cupti;

static inline bool wants(enum gpu_domain domain)
{
    return wire_gpu_wants(&runtime->settings->gpu, domain);
}

/* Sets `runtime`, if this process is profiled. */
bool injection_find_runtime(void);
/* Takes what CUPTI holds, and leaves it to another tool for good. */
void injection_yield(void);

/* Fills `cupti`, or tells the user why not. */
bool cupti_load(void);

/* Makes regions of CUDA calls. Each start gives CUPTI's status. */
int calls_start(void);
void calls_stop(void);
void calls_ignore_this_thread(void);

/* Makes slices of kernels, copies, memsets and allocations. */
int activity_start(void);
void activity_stop(void);
void activity_record(const uint32_t *record);

int buffers_start(void);
void buffers_stop(void);
/* Records the finished work in buffers that CUPTI keeps because of other work that is not. */
void buffers_read_held(void);

/* Asks the driver, so it must not be called from one of CUPTI's callbacks. */
void devices_look_up(void);
void devices_mark_used(uint32_t ordinal);
/* Names the devices that have come into use. */
void devices_announce(void);

/* Makes loaded libraries that use CUPTI themselves call injection_yield first. */
void rivals_watch(void);
