/*
 * Which of the host's memory is pinned. The SDK's records do not say, and a call of ours to HIP
 * could wait or leave an error behind, so it is learned from the program's own calls.
 */
#include <search.h>
#include <stdlib.h>

#include "plugins/rocm/rocm.h"

struct range {
    uint64_t start, end;
    enum gpu_host_memory kind;
};

/* A tree of ranges, none of which overlap. */
static void *ranges;

static int compare_or_overlap(const void *left, const void *right)
{
    const struct range *a = left, *b = right;

    return a->end <= b->start ? -1 : b->end <= a->start;
}

static struct range *find_overlapping(uint64_t start, uint64_t end)
{
    void *node = tfind(&(struct range){.start = start, .end = end}, &ranges, compare_or_overlap);

    return node ? *(struct range **)node : NULL;
}

static void remove_overlapping(uint64_t start, uint64_t end)
{
    for (struct range *range; (range = find_overlapping(start, end));) {
        tdelete(range, &ranges, compare_or_overlap);
        free(range);
    }
}

void host_memory_add(uint64_t start, uint64_t bytes, enum gpu_host_memory kind)
{
    struct range *range = start && start + bytes > start ? malloc(sizeof(*range)) : NULL;

    if (!range)
        return;
    *range = (struct range){start, start + bytes, kind};
    pthread_mutex_lock(&rocm_lock);
    remove_overlapping(range->start, range->end);
    if (!tsearch(range, &ranges, compare_or_overlap))
        free(range);
    pthread_mutex_unlock(&rocm_lock);
} /* NOLINT(clang-analyzer-unix.Malloc): the tree keeps it */

void host_memory_remove(uint64_t start)
{
    pthread_mutex_lock(&rocm_lock);
    remove_overlapping(start, start + 1);
    pthread_mutex_unlock(&rocm_lock);
}

enum gpu_host_memory host_memory_at(uint64_t address)
{
    if (!address)
        return GPU_HOST_UNKNOWN;
    pthread_mutex_lock(&rocm_lock);
    const struct range *range = find_overlapping(address, address + 1);
    enum gpu_host_memory kind = range ? range->kind : GPU_HOST_PAGEABLE;
    pthread_mutex_unlock(&rocm_lock);
    return kind;
}
