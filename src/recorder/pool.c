#include "recorder/pool.h"

#include <string.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/shm.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"

/* Where the kernel charges for memory that is never touched. */
#define STRICT_OVERCOMMIT_SIZE (128 * MIB)
/* More than a node could lose in years. */
#define MOST_LOSSES (1ULL << 56)

void *pool_create_segment(size_t size, int *id)
{
    *id = shmget(IPC_PRIVATE, size, IPC_CREAT | SHM_NORESERVE | 0600);
    if (*id < 0)
        return NULL;

    void *memory = shmat(*id, NULL, 0);
    int failure = errno;
    shmctl(*id, IPC_RMID, NULL);
    errno = failure;
    return (intptr_t)memory == -1 ? NULL : memory;
}

static size_t most_memory(void)
{
    struct rlimit address_space = {RLIM_INFINITY, RLIM_INFINITY};
    char mode[8];

    getrlimit(RLIMIT_AS, &address_space);
    file_read_text(mode, sizeof(mode), "/proc/sys/vm/overcommit_memory");
    return MIN(address_space.rlim_cur / 8, mode[0] == '2' ? STRICT_OVERCOMMIT_SIZE : SIZE_MAX);
}

static bool put_back(void *shared, const void *ours, size_t size)
{
    if (!memcmp(shared, ours, size))
        return true;
    memcpy(shared, ours, size);
    return false;
}

static bool put_back_constants(const struct pool *pool)
{
    struct wire_control *control = pool->control;
    const uint64_t version = WIRE_VERSION;
    bool was_whole = put_back(&control->version, &version, sizeof(version));

    was_whole &= put_back(&control->key, &pool->key, sizeof(pool->key));
    was_whole &= put_back(control->pool_ids, pool->pool_ids, sizeof(pool->pool_ids));
    was_whole &= put_back(&control->chunk_count, &pool->chunk_count, sizeof(pool->chunk_count));
    was_whole &= put_back(&control->settings, &pool->settings, sizeof(pool->settings));
    return was_whole;
}

/* If a program raises it meanwhile, the next call sees to it. */
static bool put_back_mark(_Atomic uint32_t *shared, uint32_t *mark, uint32_t limit)
{
    uint32_t seen = *shared;

    if (pool_raise_mark(mark, seen, limit) == seen)
        return true;
    atomic_compare_exchange_strong(shared, &seen, *mark);
    return false;
}

bool pool_mend(struct pool *pool)
{
    struct wire_control *control = pool->control;
    bool was_whole = put_back_constants(pool);

    was_whole &= atomic_exchange(&control->closed, pool->is_closed) == pool->is_closed;
    was_whole &= put_back_mark(&control->processes_used, &pool->processes_used, WIRE_MAX_PROCESSES);
    was_whole &= put_back_mark(&control->threads_used, &pool->threads_used, WIRE_MAX_THREADS);
    was_whole &= put_back_mark(&control->chunks_used, &pool->chunks_used, pool->chunk_count);
    for (enum wire_loss loss = 0; loss < WIRE_LOSSES; loss++) {
        if (control->lost[loss] > MOST_LOSSES) {
            control->lost[loss] = 0;
            was_whole = false;
        }
    }
    return was_whole;
}

void pool_close(struct pool *pool)
{
    pool->control->closed = pool->is_closed = true;
}

int pool_create(struct pool *pool, const struct wire_settings *settings)
{
    size_t most = most_memory();

    *pool = (struct pool){.settings = *settings};
    pool->control = pool_create_segment(sizeof(*pool->control), &pool->control_id);
    for (uint32_t i = 0; pool->control && i < WIRE_POOLS; i++) {
        uint32_t end = wire_pool_start(i + 1);

        if (i && end * WIRE_CHUNK_SIZE > most)
            break;
        pool->pools[i] =
            pool_create_segment((end - wire_pool_start(i)) * WIRE_CHUNK_SIZE, &pool->pool_ids[i]);
        if (!pool->pools[i])
            break;
        pool->chunk_count = end;
    }
    if (!pool->chunk_count)
        return error_set(errno,
                         "cannot create System V shared memory: %s; raise ulimit -v, or ask for "
                         "higher kernel.shmmax, kernel.shmall and kernel.shmmni",
                         strerror(errno));

    if (getrandom(&pool->key, sizeof(pool->key), GRND_NONBLOCK) != sizeof(pool->key))
        pool->key = clock_ns(CLOCK_REALTIME);
    put_back_constants(pool);
    pool->control->name_words_used = WIRE_NAME_FIRST;
    return 0;
}

struct wire_chunk *pool_chunk(const struct pool *pool, uint32_t link)
{
    if (!link || link > pool->chunk_count)
        return NULL;
    return wire_chunk_in(pool->pools[wire_pool_of(link - 1)], link - 1);
}

void pool_release_thread(struct pool *pool, uint32_t index)
{
    struct wire_control *control = pool->control;
    uint32_t used = pool_raise_mark(&pool->chunks_used, control->chunks_used, pool->chunk_count);

    for (uint32_t chunk = 0; chunk < used; chunk++)
        if (atomic_load_explicit(&control->chunk_owners[chunk], memory_order_relaxed) == index + 1)
            control->chunk_owners[chunk] = 0;
    memset(&control->threads[index], 0, sizeof(control->threads[index]));
    control->thread_owners[index] = 0;
}

void pool_release_process(struct pool *pool, uint32_t index)
{
    memset(&pool->control->processes[index], 0, sizeof(pool->control->processes[index]));
    pool->control->process_owners[index] = 0;
}
