/* The GPUs' part of a profile: their work by name, by where it was launched, and by GPU. */
#pragma once

#include "analysis/counter_profile.h"
#include "analysis/moments.h"
#include "base/cover.h"

struct work_sum {
    uint64_t calls, ns;
};

static inline void work_sum_add(struct work_sum *sum, struct work_sum more)
{
    sum->calls += more.calls;
    sum->ns += more.ns;
}

struct shape_total {
    const struct shape *shape;
    struct work_sum sum;
};

/* A kernel, or one operation of a copy or an allocation. */
struct work_total {
    const struct label *label;
    enum gpu_operation operation;
    struct tally times;
    struct moments moments; /* what the spread is worked out from */
    uint64_t bytes;
    VEC(struct shape_total) shapes; /* of a kernel; the most time first */
    kernel_counts_vec counts;
};

/* The work that was launched in one region, or from one path of calls. */
struct launcher_total {
    const struct label *label; /* NULL for a path, and for work that is in no region */
    uint32_t path;
    struct work_sum kernels, copies; /* with those of the regions inside */
    uint64_t self_ns;
};

struct metric_total {
    const struct label *label;
    uint64_t first_time, last_time;
    double last, least, most;
    double mean; /* over time; NAN without a timeline. The integral, until the end. */
};

struct gpu_total {
    const struct gpu *gpu;
    struct work_sum kernels, copies;
    struct cover cover;
    uint64_t busy_ns;
    bool knows_busy;
    double energy_j;    /* NAN if it is not known */
    uint64_t energy_ns; /* from its first reading to the last that differed */
    VEC(struct metric_total) metrics;
};

/* The slices of one label and one shape, which are its key. */
struct shaped_work {
    uint32_t label, shape;
    uint64_t calls, bytes;
    int64_t min_ns, max_ns;
    struct moments times;
};

typedef VEC(struct work_total) work_totals;
typedef VEC(struct launcher_total) launcher_totals;

struct gpu_profile {
    const struct run *run;
    VEC(struct gpu_total) gpus;
    work_totals kernels, copies, allocations;
    launcher_totals regions, stacks;
    struct counter_profile counters;
    /* Only while it is filled. */
    launcher_totals origins;
    VEC(struct shaped_work) work;
    struct map shaped_links, work_links, shape_links;
};

void gpu_profile_start(struct gpu_profile *profile, struct run *run);
void gpu_profile_add_slice(struct gpu_profile *profile, const struct slice *slice);
void gpu_profile_add_folded(struct gpu_profile *profile, const struct folded_calls *slices);
void gpu_profile_add_values(struct gpu_profile *profile, const struct folded_instants *values);
/* Sorts the lists, after adding those of the team. The last value of each metric lasts until
 * `end_time`. */
void gpu_profile_finish(struct gpu_profile *profile, const struct selection *selection,
                        uint64_t end_time);
void gpu_profile_free(struct gpu_profile *profile);

static inline uint64_t launcher_ns(const struct launcher_total *total)
{
    return total->kernels.ns + total->copies.ns;
}
