/* How busy each thread and each process's GPUs were, in a bounded number of bins of time. */
#pragma once

#include "analysis/critical/walk.h"

struct bin {
    uint32_t track, index;
    uint64_t work_ns, wait_ns, gpu_wait_ns; /* the waits are those that were recorded */
    uint32_t meets_peers, unused;
};

/* The process whose GPUs were busiest in a stretch of time is the one that counts. */
struct gpu_bin {
    uint32_t process, index;
    uint64_t ns;
};

struct activity {
    const struct walk *walk;
    uint32_t bin_count;
    uint64_t bin_ns;
    VEC(struct bin) bins;         /* those that are not empty, by track and time */
    VEC(struct gpu_bin) gpu_bins; /* by process and time */
    /* For the processes of this member of the team: a bit for each moment of GPU work. */
    uint64_t **gpu_moments;
    size_t words_per_bin;
    /* Only while it is filled. */
    struct map links;
    uint32_t *last_links; /* by track */
};

/* Replays the run. Every member of the team calls this, and gets all bins. */
void activity_build(struct activity *activity, const struct walk *walk);
/* False in a folded run. */
bool activity_has_gpu_work_at(const struct activity *activity, uint32_t process, uint64_t time);
void activity_free(struct activity *activity);

static inline uint64_t activity_time_of(const struct activity *activity, uint32_t index)
{
    return MIN(activity->walk->from + index * activity->bin_ns, activity->walk->to);
}

static inline uint32_t activity_index_of(const struct activity *activity, uint64_t time)
{
    return (uint32_t)((time - activity->walk->from) / activity->bin_ns);
}

/* A thread that waits for its GPU is held up by its own work. */
static inline uint64_t bin_busy_ns(const struct bin *bin)
{
    return bin->work_ns + bin->gpu_wait_ns;
}
