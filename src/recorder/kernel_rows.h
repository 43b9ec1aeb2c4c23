/*
 * One kernel's counts, as a row of cells for each sample. Each part of a GPU stamps its samples by
 * a clock whose unit and origin are unknown, so an instance's nth sample goes in the nth row, and
 * times serve only to find gaps. Where memory runs short, neighbouring rows are added together.
 */
#pragma once

#include "base/vec.h"

struct kernel_rows {
    size_t width;
    size_t *spare_bytes; /* which all kernels share */
    size_t bytes;
    bool is_sampled; /* or else it has one row */
    bool has_loss;   /* from now on, a gap in time is samples that were lost */
    bool has_failed; /* there was no memory for it */
    uint32_t merges; /* a row holds 2 to this power samples */
    uint64_t sample_count;
    size_t capacity;
    double *cells;
    bool *is_lost;            /* by row */
    struct row_cursor *lanes; /* by cell */
};

void kernel_rows_add(struct kernel_rows *rows, size_t cell, uint64_t time, double value);
/* Marks what was lost at the end, where it leaves no gap. */
void kernel_rows_close(struct kernel_rows *rows);
void kernel_rows_free(struct kernel_rows *rows);

static inline size_t kernel_rows_count(const struct kernel_rows *rows)
{
    return rows->sample_count ? ((rows->sample_count - 1) >> rows->merges) + 1 : 0;
}

static inline uint64_t kernel_rows_first_sample(const struct kernel_rows *rows, size_t row)
{
    return MIN((uint64_t)row << rows->merges, rows->sample_count);
}
