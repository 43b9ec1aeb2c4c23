/* The same numbers on every run. */
#pragma once

#include <stdint.h>

static inline uint64_t next_random(uint64_t *seed)
{
    *seed = *seed * 6364136223846793005ULL + 1442695040888963407ULL;
    return *seed >> 24;
}
