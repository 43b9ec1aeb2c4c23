/* Ticks: the cycle counter where it can be trusted, and otherwise CLOCK_MONOTONIC. */
#pragma once

#include "format/recording.h"
#include "runtime/sys.h"

struct timebase {
    bool use_cycle_counter;
    uint64_t first_tick, first_ns;
    double ns_per_tick;
};

bool timebase_cycle_counter_is_steady(void);
/* The kernel's timer tick, which is the shortest period of a CPU timer. */
uint64_t timebase_kernel_tick_ns(void);

static inline uint64_t timebase_tick(bool use_cycle_counter)
{
    return use_cycle_counter ? cpu_cycle_counter() : clock_ns(CLOCK_MONOTONIC);
}

static inline uint64_t timebase_ns(const struct timebase *timebase, uint64_t ticks)
{
    return (uint64_t)((double)ticks * timebase->ns_per_tick);
}

void timebase_start(struct timebase *timebase, bool use_cycle_counter);
/* Ties the present tick to the clocks, and refines the rate. */
struct record timebase_anchor(struct timebase *timebase);
