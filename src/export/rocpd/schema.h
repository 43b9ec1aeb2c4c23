/* The tables and views of rocpd's schema 3. */
#pragma once

#include "base/vec.h"

enum rocpd_table {
    ROCPD_METADATA,
    ROCPD_STRING,
    ROCPD_NODE,
    ROCPD_PROCESS,
    ROCPD_THREAD,
    ROCPD_AGENT,
    ROCPD_QUEUE,
    ROCPD_STREAM,
    ROCPD_PMC,
    ROCPD_CODE_OBJECT,
    ROCPD_KERNEL_SYMBOL,
    ROCPD_TRACK,
    ROCPD_EVENT,
    ROCPD_ARG,
    ROCPD_PMC_EVENT,
    ROCPD_REGION,
    ROCPD_SAMPLE,
    ROCPD_KERNEL_DISPATCH,
    ROCPD_MEMORY_COPY,
    ROCPD_MEMORY_ALLOCATE,
    ROCPD_TABLE_COUNT
};

struct rocpd_layout {
    const char *name;
    const char *columns; /* those after `id` and `guid`; `>table` refers to that table's id */
    const char *filled; /* the columns that Sonde has values for, in the order that it gives them */
};

extern const struct rocpd_layout rocpd_layouts[ROCPD_TABLE_COUNT];

/* These add SQL statements. Each table's name ends in `suffix`, and a view has the bare name. */
void rocpd_define_tables(text_vec *statements, const char *guid, const char *suffix);
void rocpd_define_views(text_vec *statements);
