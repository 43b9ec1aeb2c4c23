/* The recorder's side of the shared memory. */
#pragma once

#include "format/wire.h"

struct pool {
    struct wire_control *control;
    int control_id;
    uint64_t key;
    /* Our own copies: the program can overwrite the shared ones. */
    uint32_t chunk_count;
    char *pools[WIRE_POOLS];
};

/* Marked for removal at once, so nothing is left however we die. Linux lets others attach. */
void *pool_create_segment(size_t size, int *id);
int pool_create(struct pool *pool, const struct wire_settings *settings);
/* Takes a link, which is an index plus one. NULL if there is no such chunk. */
struct wire_chunk *pool_chunk(const struct pool *pool, uint32_t link);
/* Frees a thread's slot and chunks for others. */
void pool_release_thread(struct pool *pool, uint32_t index);
void pool_release_process(struct pool *pool, uint32_t index);

static inline uint32_t pool_processes_used(const struct pool *pool)
{
    uint32_t used = pool->control->processes_used;

    return MIN(used, WIRE_MAX_PROCESSES);
}

static inline uint32_t pool_threads_used(const struct pool *pool)
{
    uint32_t used = pool->control->threads_used;

    return MIN(used, WIRE_MAX_THREADS);
}
