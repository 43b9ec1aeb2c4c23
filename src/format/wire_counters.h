/* The CPU counters that each thread is to open, as the launcher has worked them out. */
#pragma once

#include "base/common.h"
#include "format/measures.h"

struct wire_counter {
    char name[128], description[128];
};

struct wire_counters {
    uint32_t count;
    struct wire_counter items[MEASURE_MAX_COUNTERS];
    uint64_t overflow_period; /* events for each sample; 0: no such samples */
    struct wire_counter overflow;
};
