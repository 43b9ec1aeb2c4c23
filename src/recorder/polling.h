/* What the recorder keeps from one poll to the next. */
#pragma once

#include "base/vec.h"
#include "format/polled.h"
#include "format/vocabulary.h"

/* A metric's values, which are written only when they change. */
struct series {
    uint32_t label; /* 0 until the first */
    double last;
};

struct process_metrics {
    uint32_t track;
    struct series series[METRIC_COUNT];
    uint64_t cpu_ns, cpu_tick, poll_tick;
    uint64_t voluntary_switches, forced_switches; /* summed over threads during a poll */
    bool has_switches;
    unsigned io_failures;
    uint64_t usage[USAGE_COUNT]; /* as of the last poll */
};

struct polling {
    bool wants[METRIC_COUNT], wants_processes;
    uint64_t slow_due_ns;      /* for what is costly to read, or changes in coarse steps */
    struct node_metrics *node; /* NULL if none were asked for */
    struct gpu_metrics *gpus;  /* likewise */
};
