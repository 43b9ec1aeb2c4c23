#include "base/map.h"

#include "base/hash.h"
#include "base/memory.h"

struct map_entry {
    uint64_t key;
    uint32_t id;
};

static struct map_entry *find_entry(const struct map *map, uint64_t key)
{
    size_t mask = map->capacity - 1, at = hash_word(key) & mask;

    while (map->entries[at].id && map->entries[at].key != key)
        at = (at + 1) & mask;
    return &map->entries[at];
}

static void grow(struct map *map)
{
    struct map old = *map;

    map->capacity = MAX(16, old.capacity * 2);
    map->entries = must_calloc(map->capacity, sizeof(*map->entries));
    for (size_t i = 0; i < old.capacity; i++)
        if (old.entries[i].id)
            *find_entry(map, old.entries[i].key) = old.entries[i];
    free(old.entries);
}

uint32_t map_get(const struct map *map, uint64_t key)
{
    return map->capacity ? find_entry(map, key)->id : 0;
}

void map_put(struct map *map, uint64_t key, uint32_t id)
{
    if (map->count * 3 >= map->capacity * 2)
        grow(map);

    struct map_entry *entry = find_entry(map, key);
    map->count += !entry->id;
    *entry = (struct map_entry){key, id};
}

void map_free(struct map *map)
{
    free(map->entries);
    *map = (struct map){0};
}
