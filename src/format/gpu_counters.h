/* What the program, the recorder and the recording say of GPU counters. Never renumber. */
#pragma once

#include "base/common.h"

#define COUNTER_SET_MAX_COLUMNS 128
#define COLUMN_MAX_INSTANCES 4096

enum column_kind {
    COLUMN_COUNT = 0,    /* adds up over time */
    COLUMN_LEVEL = 1,    /* a gauge or a ratio: the mean over time stands for a longer span */
    COLUMN_CONSTANT = 2, /* a fact of the device, the same in any span */
    COLUMN_DERIVED = 3,  /* a formula over the other columns; it has no values of its own */
};

/* What a column was asked for. One with none of these only feeds a formula. */
enum column_use {
    USE_TOTALS = 1,  /* the whole device, by region */
    USE_KERNELS = 2, /* a value for each kernel */
    USE_STREAM = 4,  /* values over time */
};

/* How the spans of a set of counters come about. */
enum span_source {
    SPANS_OF_DEVICE = 0,  /* one after another, and of all that the device does */
    SPANS_OF_KERNELS = 1, /* each is one kernel, which ran alone */
    SPANS_IN_KERNELS = 2, /* each is a part of one kernel, which ran alone */
};

/* One hardware instance of one column, in one span. One left out is 0; NAN is unknown. */
struct column_value {
    uint32_t column, instance;
    double value;
};

/* A column, wherever it is described. A text that it lacks is empty. */
struct column {
    const char *name;     /* the event as it was asked for, or the metric */
    const char *variable; /* what formulas call it, such as ROCM0 */
    const char *unit, *description, *formula;
    const char *dimensions; /* as `DIMENSION_INSTANCE[0:15] DIMENSION_XCC[0:7]`; first is fastest */
    enum column_kind kind;
    uint32_t instances;
    uint32_t uses; /* a set of `enum column_use` */
};

/* A set of counters on one GPU. */
struct counter_set {
    enum span_source source;
    const char *group, *architecture;      /* "MEM" or empty; "gfx942", "GH100" */
    uint64_t interval_ns, interval_cycles; /* as used; 0 if it does not apply or is not known */
    const struct column *columns;
    size_t column_count;
};

/* What a set counted from `start` to `end`. */
struct counted_span {
    uint64_t start, end;   /* ticks; in analysis, the run's time */
    uint64_t lost_samples; /* if not 0, the counts in this span are unknown, and it has no values */
    uint64_t flow;         /* of the kernel's launch; 0 for SPANS_OF_DEVICE */
    uint32_t kernel;       /* its name or label, likewise */
    uint32_t value_count;
    const struct column_value *values;
};
