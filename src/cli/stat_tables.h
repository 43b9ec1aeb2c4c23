/* The tables and the timeline of sonde stat, as text or CSV, laid out as likwid-perfctr's. */
#pragma once

#include "analysis/counter_regions.h"

struct stat_layout {
    bool is_csv;
    bool has_statistics; /* even with one GPU */
    uint64_t step_ns;    /* if not 0, a timeline takes the place of the tables */
};

void stat_tables_print(const struct counter_regions *counted, const struct stat_layout *layout,
                       FILE *out);
