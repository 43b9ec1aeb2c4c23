#include "recorder/kernel_rows.h"

#include <string.h>

#define MAX_KERNEL_BYTES (32 * MIB)
#define MAX_SAMPLES (1ULL << 48)

struct row_cursor {
    uint64_t samples, time, step; /* those so far, the last one's time, and the time between two */
};

static bool take_bytes(struct kernel_rows *rows, size_t bytes)
{
    if (bytes > *rows->spare_bytes || rows->bytes + bytes > MAX_KERNEL_BYTES)
        return false;
    *rows->spare_bytes -= bytes;
    rows->bytes += bytes;
    return true;
}

static bool grow(struct kernel_rows *rows)
{
    size_t old = rows->capacity, added = MAX(old, 1), row_size = rows->width * sizeof(double);
    size_t lanes_size = rows->is_sampled && !old ? rows->width * sizeof(*rows->lanes) : 0;

    if (!take_bytes(rows, added * (row_size + sizeof(bool)) + lanes_size))
        return false;
    if (lanes_size)
        rows->lanes = must_calloc(1, lanes_size);
    rows->capacity += added;
    rows->cells = must_realloc(rows->cells, rows->capacity, row_size);
    rows->is_lost = must_realloc(rows->is_lost, rows->capacity, sizeof(bool));
    memset(rows->cells + old * rows->width, 0, added * row_size);
    memset(rows->is_lost + old, 0, added * sizeof(bool));
    return true;
}

static void merge_pairs(struct kernel_rows *rows)
{
    for (size_t row = 1; row < rows->capacity; row++) {
        double *from = rows->cells + row * rows->width, *to = rows->cells + row / 2 * rows->width;

        for (size_t cell = 0; cell < rows->width; cell++) {
            to[cell] += from[cell];
            from[cell] = 0;
        }
        rows->is_lost[row / 2] |= rows->is_lost[row];
        rows->is_lost[row] = false;
    }
    rows->merges++;
}

static size_t row_for(struct kernel_rows *rows, uint64_t sample)
{
    while (sample >> rows->merges >= rows->capacity)
        if (!grow(rows))
            merge_pairs(rows);
    rows->sample_count = MAX(rows->sample_count, sample + 1);
    return sample >> rows->merges;
}

static void lose(struct kernel_rows *rows, uint64_t first, uint64_t count)
{
    size_t last_row = row_for(rows, first + count - 1);

    for (size_t row = first >> rows->merges; row <= last_row; row++)
        rows->is_lost[row] = true;
}

static uint64_t next_sample(struct kernel_rows *rows, struct row_cursor *lane, uint64_t time)
{
    if (lane->samples && time <= lane->time)
        return lane->samples - 1;
    if (lane->samples && !lane->step)
        lane->step = time - lane->time;

    uint64_t steps = lane->step ? (time - lane->time + lane->step / 2) / lane->step : 1;
    if (rows->has_loss && steps > 1 && steps < MAX_SAMPLES && lane->samples < MAX_SAMPLES) {
        lose(rows, lane->samples, steps - 1);
        lane->samples += steps - 1;
    }
    lane->time = time;
    return lane->samples++;
}

void kernel_rows_add(struct kernel_rows *rows, size_t cell, uint64_t time, double value)
{
    if (!rows->capacity && (rows->has_failed || !grow(rows))) {
        rows->has_failed = true;
        return;
    }

    size_t row = row_for(rows, rows->is_sampled ? next_sample(rows, &rows->lanes[cell], time) : 0);
    rows->cells[row * rows->width + cell] += value;
}

void kernel_rows_close(struct kernel_rows *rows)
{
    uint64_t shortest = rows->sample_count;

    if (!rows->has_loss)
        return;
    if (!rows->lanes) {
        rows->has_failed = true;
        return;
    }
    for (size_t cell = 0; cell < rows->width; cell++)
        if (rows->lanes[cell].samples)
            shortest = MIN(shortest, rows->lanes[cell].samples);
    if (shortest < rows->sample_count)
        lose(rows, shortest, rows->sample_count - shortest);
    else if (!memchr(rows->is_lost, true, rows->capacity))
        lose(rows, rows->sample_count, 1);
}

void kernel_rows_free(struct kernel_rows *rows)
{
    *rows->spare_bytes += rows->bytes;
    free(rows->cells);
    free(rows->is_lost);
    free(rows->lanes);
}
