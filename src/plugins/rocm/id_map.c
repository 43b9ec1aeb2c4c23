/* A hash table of words that threads share, with linear probing. */
#include <stdlib.h>

#include "plugins/rocm/rocm.h"

#define FIRST_CAPACITY 64

static size_t home_of(const struct id_map *map, uint64_t key)
{
    return (key * 0x9e3779b97f4a7c15ULL >> 32) & (map->capacity - 1);
}

/* The key's entry, or the free one where it would go. */
static struct id_entry *find(const struct id_map *map, uint64_t key)
{
    size_t at = home_of(map, key);

    while (map->entries[at].value && map->entries[at].key != key)
        at = (at + 1) & (map->capacity - 1);
    return &map->entries[at];
}

static bool make_room(struct id_map *map)
{
    if (map->count < map->capacity / 2)
        return true;

    struct id_map larger = {.capacity = MAX(2 * map->capacity, FIRST_CAPACITY),
                            .count = map->count};
    larger.entries = calloc(larger.capacity, sizeof(*larger.entries));
    if (!larger.entries)
        return false;
    for (size_t i = 0; i < map->capacity; i++)
        if (map->entries[i].value)
            *find(&larger, map->entries[i].key) = map->entries[i];
    free(map->entries);
    *map = larger;
    return true;
}

/* Entries that had been pushed past this one are placed anew, or a search would stop short. */
static void remove_entry(struct id_map *map, struct id_entry *entry)
{
    size_t mask = map->capacity - 1;

    entry->value = 0;
    map->count--;
    for (size_t at = (size_t)(entry - map->entries + 1) & mask; map->entries[at].value;
         at = (at + 1) & mask) {
        struct id_entry moved = map->entries[at];

        map->entries[at].value = 0;
        *find(map, moved.key) = moved;
    }
}

uint64_t id_map_get(struct id_map *map, uint64_t key)
{
    pthread_mutex_lock(&rocm_lock);
    uint64_t value = map->count ? find(map, key)->value : 0;
    pthread_mutex_unlock(&rocm_lock);
    return value;
}

uint64_t id_map_take(struct id_map *map, uint64_t key)
{
    pthread_mutex_lock(&rocm_lock);
    uint64_t value = map->count ? find(map, key)->value : 0;
    if (value)
        remove_entry(map, find(map, key));
    pthread_mutex_unlock(&rocm_lock);
    return value;
}

uint64_t id_map_add(struct id_map *map, uint64_t key, uint64_t value)
{
    pthread_mutex_lock(&rocm_lock);
    struct id_entry *entry = value && make_room(map) ? find(map, key) : NULL;
    if (entry && !entry->value) {
        *entry = (struct id_entry){key, value};
        map->count++;
    }
    value = entry ? entry->value : 0;
    pthread_mutex_unlock(&rocm_lock);
    return value;
}
