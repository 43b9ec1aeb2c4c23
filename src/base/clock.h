/* POSIX clocks as plain nanoseconds. */
#pragma once

#include <sys/time.h>
#include <time.h>

#include "base/common.h"

static inline uint64_t ns_of_timespec(struct timespec time)
{
    return (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_nsec;
}

static inline uint64_t ns_of_timeval(struct timeval time)
{
    return (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_usec * NS_PER_US;
}

static inline struct timespec timespec_of_ns(uint64_t ns)
{
    return (struct timespec){.tv_sec = (time_t)(ns / NS_PER_S), .tv_nsec = (long)(ns % NS_PER_S)};
}

static inline double seconds_of_ns(uint64_t ns)
{
    return (double)ns / 1e9;
}

/* 0 if the clock cannot be read. */
static inline uint64_t clock_ns(clockid_t clock)
{
    struct timespec now;

    return clock_gettime(clock, &now) ? 0 : ns_of_timespec(now);
}
