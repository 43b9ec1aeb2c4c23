/* The CPU's performance counters. */
#pragma once

#include <stdint.h>

/* Faults unless a mapped perf event allows it. */
static inline uint64_t cpu_performance_counter(uint32_t number)
{
    uint32_t low, high;

    __asm__ volatile("rdpmc" : "=a"(low), "=d"(high) : "c"(number) : "memory");
    return (uint64_t)high << 32 | low;
}
