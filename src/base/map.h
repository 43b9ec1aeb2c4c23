/* A hash table from 64-bit keys to non-zero 32-bit ids. A zeroed one is empty. */
#pragma once

#include "base/common.h"

struct map {
    struct map_entry *entries;
    size_t count, capacity;
};

/* 0 if the key is absent. */
uint32_t map_get(const struct map *map, uint64_t key);
void map_put(struct map *map, uint64_t key, uint32_t id);
void map_free(struct map *map);

static inline uint64_t map_pair(uint32_t high, uint32_t low)
{
    return (uint64_t)high << 32 | low;
}
