/* Reads the calling thread's perf event from its mapped page, as linux/perf_event.h describes. */
#pragma once

#include "format/wire.h"

/* Everything is since the event was opened. */
struct counter_snapshot {
    uint64_t count, enabled_ns, running_ns;
};

/* For an event that takes turns on the PMU. A zeroed one is new. */
struct counter_estimate {
    uint64_t window_count, window_ns, absent_ns;
    double rate, missed;
};

/* Of a READ_BY_RING event. */
uint64_t counter_page_records(const volatile struct perf_event_mmap_page *page);
/* Of a READ_BY_REGISTER event. False if that is forbidden, or `must_run` and it has missed any. */
bool counter_page_read(const volatile struct perf_event_mmap_page *page, bool must_run,
                       struct counter_snapshot *snapshot);
/* Adds what it would have counted between its turns. False until it has had one. */
bool counter_page_scale(struct counter_estimate *estimate, const struct counter_snapshot *snapshot,
                        uint64_t *total);
