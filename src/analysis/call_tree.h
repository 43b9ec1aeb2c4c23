/* Times added up by call path. Nothing here recurs, so a tree may be of any depth. */
#pragma once

#include "base/map.h"
#include "base/tally.h"
#include "base/vec.h"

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
