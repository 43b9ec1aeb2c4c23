/* The NVIDIA source. The CUDA driver loads it, through CUDA_INJECTION64_PATH, on first use. */
#pragma once

#include "plugins/cuda/cupti_abi.h"
#include "runtime/plugin.h"

extern const struct sonde_runtime *runtime;
extern struct cupti cupti;

/* Fills `cupti`, or tells the user why not. */
bool cupti_load(void);

/* Makes regions of the calls that start or wait for GPU work. These two give CUPTI's status. */
int calls_start(void);
/* Makes slices of kernels, copies and memsets. */
int activity_start(void);

/* Whether the call with this correlation id came during a pause. */
bool calls_was_paused(uint32_t correlation);
/* When that call began; 0 if it is too long ago to know. */
uint64_t calls_began_tick(uint32_t correlation);
