/* A hash table of words, with linear probing. A value of 0 means that the key is absent. */
#pragma once

#include "base/common.h"

struct word_map {
    struct word_entry {
        uint64_t key, value;
    } * entries;
    size_t capacity, count;
};

/* The key's entry, or the free one where it would go. The map must have a capacity. */
static inline struct word_entry *word_map_probe(const struct word_map *map, uint64_t key)
{
    size_t at = key * 0x9e3779b97f4a7c15ULL >> __builtin_clzll(map->capacity - 1);

    while (map->entries[at].value && map->entries[at].key != key)
        at = (at + 1) & (map->capacity - 1);
    return &map->entries[at];
}

static inline struct word_entry *word_map_find(const struct word_map *map, uint64_t key)
{
    struct word_entry *entry = map->count ? word_map_probe(map, key) : NULL;

    return entry && entry->value ? entry : NULL;
}

static inline uint64_t word_map_get(const struct word_map *map, uint64_t key)
{
    return map->count ? word_map_probe(map, key)->value : 0;
}

/* False if there is no memory. */
bool word_map_set(struct word_map *map, uint64_t key, uint64_t value);
void word_map_remove(struct word_map *map, uint64_t key);
