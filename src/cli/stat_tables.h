/* The tables and the timeline of sonde stat, as text or CSV, laid out as likwid-perfctr's. */
#pragma once

#include "analysis/counter_regions.h"

struct stat_layout {
    bool is_csv;
    bool has_statistics; /* even with one GPU */
    uint64_t step_ns;    /* if not 0, a timeline takes the place of the tables */
};

/* How much of a timeline has been printed. A run's own time is not settled until it ends. */
struct timeline_place {
    uint64_t start_monotonic_ns, printed_ns;
};

/* A timeline goes on from `place`. */
void stat_tables_print(const struct counter_regions *counted, const struct stat_layout *layout,
                       struct timeline_place place, FILE *out);
/* Prints the further steps that are whole at the run's time `until`. */
void stat_tables_print_steps(const struct counter_regions *counted,
                             const struct stat_layout *layout, struct timeline_place *place,
                             uint64_t until, FILE *out);
