/* The call trees of each process. Memory grows with call paths, unless the shape is a timeline. */
#pragma once

#include "analysis/call_tree.h"
#include "analysis/replay.h"

struct call_shape {
    bool flat;          /* every node is at depth 0 */
    bool timeline;      /* each call of a region has a node of its own; not for a folded run */
    bool merge_threads; /* every node is on thread 0 */
    unsigned max_depth; /* time below it is the self time of the node at it */
};

enum tree_kind {
    TREE_REGIONS,      /* under a root for the process's life; GPU work too */
    TREE_CPU_SAMPLES,  /* all but waits */
    TREE_ALL_SAMPLES,  /* with waits, if they were sampled; these have the counters' amounts */
    TREE_FLAT_SAMPLES, /* the same, but flat whatever the shape */
    TREE_OVERFLOWS,    /* samples on a counter's overflow: amounts of that counter, and no times */
    TREE_TRAFFIC,      /* see call_traffic.h */
    TREE_COUNT
};

/* All its trees are empty if it has no region and no sample, and is not what a launcher started. */
struct process_calls {
    struct call_tree trees[TREE_COUNT];
    uint32_t threads; /* the main one is number 0, and GPU streams come last */
    bool has_regions;
};

/* One for each of the run's processes. */
typedef VEC(struct process_calls) call_profile;

/* The trees are not yet ordered, so that they can be merged. */
call_profile call_profile_build(struct run *run, const struct selection *selection,
                                struct call_shape shape);
void call_profile_free(call_profile *profile);

void process_calls_merge(struct process_calls *calls, const struct process_calls *more,
                         struct call_shape shape);

static inline bool process_calls_are_empty(const struct process_calls *calls)
{
    return !calls->trees[TREE_REGIONS].nodes.count;
}
