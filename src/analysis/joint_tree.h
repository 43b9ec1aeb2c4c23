/* One call tree of all threads: regions with their exact times, and sampled functions between. */
#pragma once

#include "analysis/region_paths.h"

/* The tree keeps this many rows, those with the most time. */
#define JOINT_TREE_ROWS 10000

struct joint_row {
    const struct label *label;       /* NULL if it is known only from samples */
    const struct function *function; /* NULL if it has a label */
    uint32_t depth, rank;            /* rank 0 has the most time; a parent's is the lower */
    uint64_t calls, samples;         /* the latter with it innermost */
    /* `total_ns` is `self_ns` and the children's totals. It has `timed_ns` from regions. */
    uint64_t total_ns, self_ns, timed_ns, probe_ns;
    bool is_inlined;
    VEC(const char *) via; /* its callers, if samples showed several; the most seen first */
};

struct joint_tree {
    VEC(struct joint_row) rows; /* depth first, and the most time first */
    uint64_t total_ns, rows_left_out;
};

void joint_tree_build(struct joint_tree *tree, const struct run *run,
                      const struct region_paths *paths);
void joint_tree_free(struct joint_tree *tree);

static inline const char *joint_row_name(const struct joint_row *row)
{
    return row->label ? row->label->name : row->function->name;
}

/* Whether any of its total is an estimate. */
static inline bool joint_row_is_sampled(const struct joint_row *row)
{
    return !row->calls || row->total_ns > row->timed_ns;
}
