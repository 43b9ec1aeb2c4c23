/* Times added up by call path. Nothing here recurs, so a tree may be of any depth. */
#pragma once

#include "base/map.h"
#include "base/vec.h"

/* Statistics of durations. A zeroed one is empty. */
struct tally {
    uint64_t count, sum_ns, min_ns, max_ns;
    double spread; /* the sum of squared distances from the mean */
};

struct call_node {
    const char *name;
    uint32_t parent, thread, depth;
    uint32_t first_child, next_sibling;
    uint64_t first_time;
    uint64_t total_ns; /* the inclusive sum, less the calls that lie inside others of this node */
    struct tally inclusive, exclusive;
};

/* A zeroed one is empty. Node 0 is no call: it is the parent of those at depth 0. */
struct call_tree {
    VEC(struct call_node) nodes;
    struct map ids;
    id_vec rows; /* the nodes, depth first */
};

/* Adds a node that no search finds. */
uint32_t call_tree_add(struct call_tree *tree, uint32_t parent, uint32_t thread, const char *name,
                       uint64_t time);
/* Finds or adds a node. Names are told apart by their addresses, so they must be interned. */
uint32_t call_tree_child(struct call_tree *tree, uint32_t parent, uint32_t thread, const char *name,
                         uint64_t time);
/* Fills `rows`, once. Siblings go by thread, and then by their first call. */
void call_tree_order(struct call_tree *tree);
void call_tree_free(struct call_tree *tree);

static inline double tally_mean_ns(const struct tally *tally)
{
    return tally->count ? (double)tally->sum_ns / (double)tally->count : 0;
}

/* Divided by one less than the count. */
static inline double tally_variance(const struct tally *tally)
{
    return tally->count > 1 ? tally->spread / (double)(tally->count - 1) : 0;
}

static inline void tally_merge(struct tally *tally, const struct tally *more)
{
    if (unlikely(!tally->count)) {
        *tally = *more;
        return;
    }

    double gap = tally_mean_ns(more) - tally_mean_ns(tally);
    double had = (double)tally->count, added = (double)more->count;
    tally->spread += more->spread + gap * gap * had * added / (had + added);
    tally->count += more->count;
    tally->sum_ns += more->sum_ns;
    tally->min_ns = MIN(tally->min_ns, more->min_ns);
    tally->max_ns = MAX(tally->max_ns, more->max_ns);
}

static inline void tally_add(struct tally *tally, uint64_t ns)
{
    tally_merge(tally, &(struct tally){1, ns, ns, ns, 0});
}
