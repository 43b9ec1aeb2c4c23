/* Times and amounts added up by call path. Nothing here recurs, so a tree may be of any depth. */
#pragma once

#include "base/map.h"
#include "base/tally.h"
#include "base/vec.h"

/* One quantity, over the calls or samples of a node in which it was measured. */
struct call_totals {
    struct tally inclusive, exclusive;
    int64_t total; /* the inclusive sum, less the calls that lie inside others of this node */
    uint64_t highest_level;
};

struct call_amount {
    uint32_t label;
    struct call_totals totals;
};

struct call_node {
    const char *name;
    uint32_t parent, thread, depth;
    uint32_t first_child, next_sibling;
    uint64_t first_time;
    struct call_totals time;
    VEC(struct call_amount) amounts;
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
/* With `keeps_calls`, only the roots are shared: every other node is added as a new one. */
void call_tree_merge(struct call_tree *tree, const struct call_tree *more, bool keeps_calls);
/* Fills `rows`, once. Siblings go by thread, and then by their first call. */
void call_tree_order(struct call_tree *tree);
void call_tree_free(struct call_tree *tree);

/* Finds or adds a label's totals. */
struct call_totals *call_node_amount(struct call_node *node, uint32_t label);
/* NULL if that label was never measured there. */
const struct call_totals *call_node_find(const struct call_node *node, uint32_t label);

static inline void call_totals_merge(struct call_totals *totals, const struct call_totals *more)
{
    tally_merge(&totals->inclusive, &more->inclusive);
    tally_merge(&totals->exclusive, &more->exclusive);
    totals->total = (int64_t)((uint64_t)totals->total + (uint64_t)more->total);
    totals->highest_level = MAX(totals->highest_level, more->highest_level);
}
