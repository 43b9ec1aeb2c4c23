/* The basic blocks of a function, the edges between them, and which blocks dominate which. */
#pragma once

#include "binary/code/code_map.h"

#define NO_BLOCK UINT32_MAX

enum edge_kind { EDGE_DIRECT, EDGE_INDIRECT, EDGE_EXCEPTION };

struct block_edge {
    uint32_t block;
    enum edge_kind kind;
};

struct block {
    const struct instruction *first, *last;
    VEC(struct block_edge) successors, predecessors;
    uint32_t rank;      /* in reverse postorder; NO_BLOCK if the entry does not lead to it */
    uint32_t dominator; /* the nearest */
};

struct graph {
    VEC(struct block) blocks; /* in order of address */
    id_vec order;             /* the blocks by rank */
};

void graph_build(struct graph *graph, const struct code_map *map,
                 const struct code_function *function);
void graph_free(struct graph *graph);
/* Both must have a rank. */
bool graph_dominates(const struct graph *graph, uint32_t above, uint32_t below);
