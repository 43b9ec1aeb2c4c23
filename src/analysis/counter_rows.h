/* A run's device-wide counters as one table: a row for each event or metric, a column for each GPU.
 */
#pragma once

#include "analysis/counter_history.h"

struct counter_device {
    const struct gpu *gpu;
    const struct counter_set *set;
    uint32_t set_index;
    uint64_t interval_ns; /* between its readings */
};

struct counter_row {
    const struct column *column; /* of the first GPU that has it */
    id_vec places;               /* by device: the column in its set plus one, or 0 */
};

struct counter_rows {
    struct run *run;
    struct counter_history *history;
    VEC(struct counter_device) devices;
    VEC(struct counter_row) rows; /* events first */
    size_t event_count;
    uint64_t interval_ns; /* the longest of the devices' */
};

struct counter_cell {
    double value;        /* NAN if there is none */
    const char *why;     /* and then why not */
    bool is_unavailable; /* the GPU's counters are not to be believed; a note of the run says so */
};

/* Over the GPUs that have a value. NAN if none has, and for a sum that would mean nothing. */
struct counter_spread {
    double sum, min, max, mean;
};

/* Fails if the run has no counters of whole devices. */
int counter_rows_open(struct counter_rows *rows, struct run *run);
void counter_rows_close(struct counter_rows *rows);

/* Empty totals for each device, to add windows to. */
struct counter_totals *counter_rows_totals(const struct counter_rows *rows);
/* Allocates the cells, row by row, and frees the totals. */
struct counter_cell *counter_rows_settle(const struct counter_rows *rows,
                                         struct counter_totals *totals);
/* Allocates the cells of one window of time. */
struct counter_cell *counter_rows_between(const struct counter_rows *rows, uint64_t from,
                                          uint64_t to);
struct counter_spread counter_rows_spread(const struct counter_rows *rows,
                                          const struct counter_cell *cells, size_t row);
