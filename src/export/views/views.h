/* A run's samples as one table: by function, by call path in either direction, or by line. */
#pragma once

#include <stdio.h>

#include "analysis/profile.h"

enum view_kind { VIEW_FLAT, VIEW_TOP_DOWN, VIEW_BOTTOM_UP, VIEW_LINES };

#define VIEW_NAMES "flat top-down bottom-up lines"

struct view_choice {
    enum view_kind kind;
    const char *function; /* a regular expression or a whole name; NULL for all */
    size_t most_rows, most_depth;
    double least_percent;
};

struct stack_weight {
    uint64_t ns, wait_ns, samples;
};

struct view_row {
    const struct function *function;
    const char *file; /* with `line`, the row's place or its hottest; NULL if none is known */
    uint32_t line;
    uint32_t parent, depth; /* in a tree; the parent is an index plus one */
    struct stack_weight self;
    uint64_t total_ns;
    uint64_t own_ns;  /* of a line: its self time, and that of callees that have no lines */
    uint64_t rank_ns; /* the time that the view is ordered by, and that its share is of */
    bool is_inlined;  /* wherever this row saw it */
};

typedef VEC(struct view_row) view_rows;

struct view_table {
    const struct profile *profile;
    struct view_choice choice;
    view_rows rows; /* in the order to show them */
    size_t rows_left_out;
    bool is_cut_in_depth;
    uint64_t all_ns;
};

static inline bool view_is_tree(enum view_kind kind)
{
    return kind == VIEW_TOP_DOWN || kind == VIEW_BOTTOM_UP;
}

/* The lines of the chosen functions, in the order of their source. */
static inline bool view_is_listing(const struct view_choice *choice)
{
    return choice->kind == VIEW_LINES && choice->function;
}

static inline double view_percent(const struct view_table *table, uint64_t ns)
{
    return 100 * (double)ns / (double)table->all_ns;
}

/*
 * weights.c: gives the weight of each stack, allocated. Of the profile it fills only the times and
 * the health, which is far less work than building it. The whole team must call it.
 */
struct stack_weight *view_weigh(struct profile *profile, struct run *run,
                                const struct selection *selection);
/* rows.c: fails if there is nothing to show. Free the rows with vec_free. */
int view_build(struct view_table *table, const struct profile *profile,
               const struct stack_weight *weights, const struct view_choice *choice);
/* order.c: from the order in which the rows were met, to those that are shown. */
void view_order(struct view_table *table);
/* text.c */
void view_write_text(const struct view_table *table, FILE *out);
/* data.c. The cells are a heading and then the rows; it gives the number of columns. */
void view_write_json(const struct view_table *table, FILE *out);
size_t view_cells(const struct view_table *table, text_vec *cells);
