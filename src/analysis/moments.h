/* Sums of durations and of their squares. They are whole numbers, so their order cannot matter. */
#pragma once

#include <math.h>

#include "base/tally.h"

struct moments {
    uint64_t sum;
    unsigned __int128 squares;
};

static inline void moments_add(struct moments *moments, uint64_t ns)
{
    moments->sum += ns;
    moments->squares += (unsigned __int128)ns * ns;
}

static inline void moments_merge(struct moments *moments, struct moments more)
{
    moments->sum += more.sum;
    moments->squares += more.squares;
}

/* What the squares would add up to if all `count` durations were equal. */
static inline unsigned __int128 moments_least_squares(uint64_t sum, uint64_t count)
{
    return (unsigned __int128)sum * sum / MAX(count, 1);
}

static inline struct moments moments_of_tally(const struct tally *tally)
{
    uint64_t sum = (uint64_t)tally->sum;

    return (struct moments){sum,
                            moments_least_squares(sum, tally->count) +
                                (unsigned __int128)fmin(fmax(tally->spread, 0) + 0.5, 0x1p126)};
}

/* The sum of squared distances from the mean. */
static inline double moments_spread(const struct moments *moments, uint64_t count)
{
    unsigned __int128 least = moments_least_squares(moments->sum, count);
    unsigned __int128 remainder = (unsigned __int128)moments->sum * moments->sum - least * count;

    if (!count || moments->squares <= least)
        return 0;
    return (double)(moments->squares - least) - (double)remainder / (double)count;
}
