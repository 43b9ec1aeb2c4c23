/* A run added up: by function, region, counter and mark, with its health. Lists are sorted. */
#pragma once

#include "analysis/coverage.h"
#include "analysis/critical/critical.h"
#include "analysis/gpu_gaps/gpu_gaps.h"
#include "analysis/gpu_profile.h"
#include "analysis/health.h"
#include "analysis/joint_tree.h"
#include "analysis/lock_profile.h"
#include "analysis/parallel/parallel.h"
#include "analysis/python_profile.h"
#include "analysis/replay.h"

/* How much a counter or a measure grew, in `count` calls, samples or threads. */
struct amount_total {
    const struct label *label;
    int64_t total, self;
    uint64_t count;
};

typedef VEC(struct amount_total) amount_totals;

/* A function's share of the samples that were taken every so many events of a counter. */
struct overflow_total {
    const struct function *function;
    struct amount_total events;
};

struct function_total {
    const struct function *function;
    uint64_t self_ns, total_ns, wait_ns, samples; /* the last two are part of `self` */
    const struct stack *hottest; /* the line with the most self time; NULL if none is known */
    amount_totals amounts;
};

struct stack_time {
    uint64_t ns, wait_ns, samples; /* `wait_ns` is part of `ns` */
};

struct region_total {
    const struct label *label;
    uint64_t calls, total_ns, self_ns, min_ns, max_ns, bytes, cut, left_open;
    struct moments times; /* of all calls, recursive ones too */
    amount_totals amounts;
    double probe_ns, probe_self_ns; /* how much of the total and of the self time is probes */
};

struct switched_off {
    const struct label *label;
    uint64_t calls; /* until then */
};

struct instant_total {
    const struct label *label;
    uint64_t count, last_time;
    double last, least, most;
};

struct profile {
    struct run *run;
    struct selection selection; /* its lists stay the caller's */
    VEC(struct function_total) functions;
    VEC(struct region_total) regions;
    VEC(struct instant_total) counters, marks;
    VEC(struct overflow_total) overflows;
    amount_totals cpu_counters;     /* over the lives of all threads */
    uint64_t *path_ns;              /* self time of each of the run's paths */
    struct stack_time *stack_times; /* by stack */
    struct region_paths region_paths;
    uint64_t sampled_cpu_ns, waited_ns;
    struct joint_tree tree;
    struct gpu_profile gpu;
    struct python_profile python;
    struct code_coverage coverage;
    struct lock_profile locks;
    VEC(struct switched_off) switched_off; /* the most called first */
    uint64_t probed_calls, probe_ns;
    struct parallel parallel;
    struct gpu_gaps gpu_gaps;
    struct critical_path critical;
    struct health health;
    /* What the run used. Each is plus one; 0 if unknown. */
    uint64_t user_ns, system_ns, peak_memory;
    uint64_t wall_ns, threads;
    const struct launch *outcome; /* the first launch that failed, or else the first; may be NULL */
};

/* The totals and the health, from one replay. */
void profile_add_up(struct profile *profile, struct run *run, const struct selection *selection);
/* Also who was late, why GPUs idled and the critical path, which take up to six more. */
void profile_build(struct profile *profile, struct run *run, const struct selection *selection);
void profile_free(struct profile *profile);

/* By label, and then the largest first. */
int amount_compare(const struct amount_total *a, const struct amount_total *b);

double region_mean_ns(const struct region_total *region);
/* Of all the calls, not of a sample of them. */
double region_stddev_ns(const struct region_total *region);

static inline bool profile_knows_probe_cost(const struct profile *profile)
{
    return profile->probed_calls && profile->run->probe_cost.is_known;
}

static inline uint64_t profile_cpu_ns(const struct profile *profile)
{
    return profile->user_ns ? profile->user_ns + profile->system_ns - 2 : 0;
}
