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
    int32_t pool_ids[WIRE_POOLS];
    struct wire_settings settings;
    uint32_t processes_used, threads_used, chunks_used; /* the highest that were seen */
    bool is_closed;
};

/* Marked for removal at once, so nothing is left however we die. Linux lets others attach. */
void *pool_create_segment(size_t size, int *id);
int pool_create(struct pool *pool, const struct wire_settings *settings);
/* Puts back what the programs depend on. False if some of it had been overwritten. */
bool pool_mend(struct pool *pool);
/* The programs stop recording, and from here on no slot is freed, since its owner may be alive. */
void pool_close(struct pool *pool);
/* Takes a link, which is an index plus one. NULL if there is no such chunk. */
struct wire_chunk *pool_chunk(const struct pool *pool, uint32_t link);
/* Frees a thread's slot and chunks for others. */
void pool_release_thread(struct pool *pool, uint32_t index);
void pool_release_process(struct pool *pool, uint32_t index);

/* It never falls, or slots that are in use would drop out of sight. */
static inline uint32_t pool_raise_mark(uint32_t *mark, uint32_t shared, uint32_t limit)
{
    return *mark = MAX(*mark, MIN(shared, limit));
}

static inline uint32_t pool_processes_used(struct pool *pool)
{
    return pool_raise_mark(&pool->processes_used, pool->control->processes_used,
                           WIRE_MAX_PROCESSES);
}

static inline uint32_t pool_threads_used(struct pool *pool)
{
    return pool_raise_mark(&pool->threads_used, pool->control->threads_used, WIRE_MAX_THREADS);
}
