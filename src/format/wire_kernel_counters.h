/* GPU counters that a plug-in collects for each kernel: what it is asked for, and what it sends. */
#pragma once

#include <stdatomic.h>

#include "format/gpu_counters.h"

#define WIRE_MAX_KERNEL_SETS 64
#define WIRE_COUNTER_NAME_SIZE 128
#define WIRE_MAX_COUNTS 256

struct wire_kernel_set {
    uint64_t pci, interval_cycles; /* an interval of 0 leaves the choice to the plug-in */
    uint32_t column_count;
    /* As the vendor spells them. One that is empty is not for the plug-in to count. */
    char names[COUNTER_SET_MAX_COLUMNS][WIRE_COUNTER_NAME_SIZE];
};

/* The recorder fills it in before the program starts. */
struct wire_kernel_plan {
    _Atomic uint32_t set_count;
    uint32_t source; /* enum span_source */
    struct wire_kernel_set sets[WIRE_MAX_KERNEL_SETS];
};

/* What ties a kernel's slice to its counts. */
struct wire_dispatch {
    uint32_t number; /* differs among the process's recent kernels */
    uint32_t set;    /* an index of the plan's, plus one; 0 if the kernel is not counted */
};

enum { WIRE_COUNTS_FOLLOW_LOSS = 1, WIRE_COUNTS_ARE_LAST = 2 };

/* A part of a kernel's counts. Any thread may send one, before the slice or after it. */
struct wire_counts {
    struct wire_dispatch dispatch;
    uint32_t flags, count;
    uint64_t total;           /* in the last part: how many values the kernel had in all */
    uint64_t interval_cycles; /* as used */
    struct wire_count {
        struct column_value value;
        uint64_t time; /* of a sample, by a clock of the instance's own; it rises */
    } items[WIRE_MAX_COUNTS];
};

static inline size_t wire_counts_size(uint32_t count)
{
    return offsetof(struct wire_counts, items) + count * sizeof(struct wire_count);
}
