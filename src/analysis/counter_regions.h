/*
 * What the GPUs counted during the whole run, and while each of the program's regions was open.
 * Calls of one name that overlap, by threads, ranks or recursion, count once.
 */
#pragma once

#include "analysis/counter_rows.h"

struct counted_region {
    const char *name;
    uint64_t calls, runtime_ns;
    struct counter_cell *cells;
    bool is_resolved; /* it is long enough for the interval between readings */
    text_vec remarks; /* on how far its values can be trusted */
};

struct counter_regions {
    struct counter_rows table;
    uint64_t start, end;                /* of `main` */
    VEC(struct counted_region) regions; /* `main`, and then the others as they first began */
};

/* Fails as counter_rows_open does. Adds what was lost to the run's notes. */
int counter_regions_build(struct counter_regions *counted, struct run *run);
void counter_regions_free(struct counter_regions *counted);
