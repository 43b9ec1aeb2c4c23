/* Running statistics of whole numbers, such as durations in ns. A zeroed one is empty. */
#pragma once

#include "base/common.h"

struct tally {
    uint64_t count;
    int64_t sum, min, max;
    double spread; /* the sum of squared distances from the mean */
};

static inline double tally_mean(const struct tally *tally)
{
    return tally->count ? (double)tally->sum / (double)tally->count : 0;
}

/* Divided by one less than the count. */
static inline double tally_variance(const struct tally *tally)
{
    return tally->count > 1 ? tally->spread / (double)(tally->count - 1) : 0;
}

static inline void tally_merge(struct tally *tally, const struct tally *more)
{
    if (unlikely(!tally->count || !more->count)) {
        *tally = tally->count ? *tally : *more;
        return;
    }

    double gap = tally_mean(more) - tally_mean(tally);
    double had = (double)tally->count, added = (double)more->count;
    tally->spread += more->spread + gap * gap * had * added / (had + added);
    tally->count += more->count;
    /* A damaged recording may hold any numbers, and signed overflow is undefined. */
    tally->sum = (int64_t)((uint64_t)tally->sum + (uint64_t)more->sum);
    tally->min = MIN(tally->min, more->min);
    tally->max = MAX(tally->max, more->max);
}

static inline void tally_add(struct tally *tally, int64_t value)
{
    tally_merge(tally, &(struct tally){1, value, value, value, 0});
}
