/* Maps of words that threads share. */
#include "plugins/rocm/rocm.h"

uint64_t id_map_get(struct word_map *map, uint64_t key)
{
    pthread_mutex_lock(&rocm_lock);
    uint64_t value = word_map_get(map, key);
    pthread_mutex_unlock(&rocm_lock);
    return value;
}

uint64_t id_map_take(struct word_map *map, uint64_t key)
{
    pthread_mutex_lock(&rocm_lock);
    uint64_t value = word_map_get(map, key);
    word_map_remove(map, key);
    pthread_mutex_unlock(&rocm_lock);
    return value;
}

uint64_t id_map_add(struct word_map *map, uint64_t key, uint64_t value)
{
    if (!value)
        return 0;
    pthread_mutex_lock(&rocm_lock);
    uint64_t held = word_map_get(map, key);
    if (!held && word_map_set(map, key, value))
        held = value;
    pthread_mutex_unlock(&rocm_lock);
    return held;
}
