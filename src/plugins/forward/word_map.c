#include "plugins/forward/word_map.h"

#include <stdlib.h>

#define FIRST_CAPACITY 16

static bool grow(struct word_map *map)
{
    struct word_map larger = {.capacity = MAX(2 * map->capacity, FIRST_CAPACITY),
                              .count = map->count};

    larger.entries = calloc(larger.capacity, sizeof(*larger.entries));
    if (!larger.entries)
        return false;
    for (size_t i = 0; i < map->capacity; i++)
        if (map->entries[i].value)
            *word_map_probe(&larger, map->entries[i].key) = map->entries[i];
    free(map->entries);
    *map = larger;
    return true;
}

bool word_map_set(struct word_map *map, uint64_t key, uint64_t value)
{
    if (map->count >= map->capacity / 2 && !grow(map))
        return false;

    struct word_entry *entry = word_map_probe(map, key);
    map->count += !entry->value;
    *entry = (struct word_entry){key, value};
    return true;
}

/* Entries that had been pushed past this one are placed anew, or a search would stop short. */
void word_map_remove(struct word_map *map, uint64_t key)
{
    struct word_entry *entry = word_map_find(map, key);
    size_t mask = map->capacity - 1;

    if (!entry)
        return;
    entry->value = 0;
    map->count--;
    for (size_t at = (size_t)(entry - map->entries + 1) & mask; map->entries[at].value;
         at = (at + 1) & mask) {
        struct word_entry moved = map->entries[at];

        map->entries[at].value = 0;
        *word_map_probe(map, moved.key) = moved;
    }
}
