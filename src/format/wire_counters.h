/* The CPU counters that each thread is to open, as the launcher has worked them out. */
#pragma once

#include <linux/perf_event.h>

#include "base/common.h"
#include "format/measures.h"

#define WIRE_MAX_PERF_EVENTS 32

/* How a thread reads an event, since it holds no descriptor to read it from. */
enum wire_reading {
    READ_BY_REGISTER, /* the PMU's, which the event's mapped page names */
    READ_BY_RING,     /* the kernel writes an empty record each time, so the ring's head counts */
    READ_BY_CPU_CLOCK,
    READ_BY_SWITCHES, /* from getrusage: as a perf event, only the privileged can count them */
};

struct wire_perf_event {
    uint64_t config, config1, config2;
    uint32_t type, reading;
    bool exclude_user, exclude_kernel, exclude_hv, exclude_host, exclude_guest, exclusive, pinned;
    bool unused; /* leaves no padding, since events are compared and hashed as bytes */
};

/* A weighted sum of perf events. */
struct wire_counter {
    char name[128], description[128], unit[16];
    float weights[WIRE_MAX_PERF_EVENTS];
};

struct wire_counters {
    uint32_t count, event_count;
    bool multiplexes, first_thread_only;
    struct wire_counter items[MEASURE_MAX_COUNTERS];
    struct wire_perf_event events[WIRE_MAX_PERF_EVENTS];
    uint64_t overflow_period; /* events for each sample; 0: no such samples */
    struct wire_counter overflow;
    struct wire_perf_event overflow_event;
};

/* With a `period`, it is for sampling; otherwise for counting. It starts disabled. */
static inline struct perf_event_attr wire_perf_attributes(const struct wire_perf_event *event,
                                                          uint64_t period)
{
    return (struct perf_event_attr){
        .type = event->type,
        .size = PERF_ATTR_SIZE_VER1,
        .config = event->config,
        .config1 = event->config1,
        .config2 = event->config2,
        .sample_period = period ? period : event->reading == READ_BY_RING,
        .disabled = 1,
        .pinned = event->pinned,
        .exclusive = event->exclusive,
        .exclude_user = event->exclude_user,
        .exclude_kernel = event->exclude_kernel,
        .exclude_hv = event->exclude_hv,
        .exclude_host = event->exclude_host,
        .exclude_guest = event->exclude_guest,
    };
}
