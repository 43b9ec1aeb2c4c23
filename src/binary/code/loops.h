/* The outermost natural loops of a function, as edges of its control flow. */
#pragma once

#include "binary/code/code_map.h"

/* `from` is the instruction that leaves for `to`, by its branch or by falling through. */
struct code_edge {
    uint64_t from, to;
};

/*
 * A loop whose header is the function's entry is also entered by each call, which is no edge. Nor
 * is an exception that leaves a loop. A conditional tail call is an exit, whose `to` is the callee.
 */
struct code_loop {
    uint64_t header, first, last; /* the last two are its lowest and highest instructions */
    VEC(struct code_edge) entries, exits;
    const char *obstacle; /* NULL, or why these edges are not all, as with a jump table's */
};

typedef VEC(struct code_loop) code_loops;

/* In order of their headers. */
code_loops code_loops_find(const struct code_map *map, const struct code_function *function);
void code_loops_free(code_loops *loops);
