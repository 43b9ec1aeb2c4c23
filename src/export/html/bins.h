/* A stretch of time in equal bins, over which amounts are spread. */
#pragma once

#include "base/memory.h"

#define BIN_COUNT 240

struct bins {
    uint64_t from, to; /* `to` is the later */
};

static inline double bin_ns(const struct bins *bins)
{
    return (double)(bins->to - bins->from) / BIN_COUNT;
}

/* Adds `level` times the share of each bin that lies in the interval. A NULL lane is made. */
static inline void bins_add(const struct bins *bins, double **lane, uint64_t start, uint64_t end,
                            double level)
{
    start = MAX(start, bins->from);
    end = MIN(end, bins->to);
    if (start >= end)
        return;
    if (!*lane)
        *lane = must_calloc(BIN_COUNT, sizeof(**lane));

    double first = (double)(start - bins->from) / bin_ns(bins);
    double last = (double)(end - bins->from) / bin_ns(bins);
    for (int bin = (int)first; bin < last && bin < BIN_COUNT; bin++)
        (*lane)[bin] += level * (MIN(last, bin + 1) - MAX(first, bin));
}
