/* One component of one process, and what its text and its JSON share. */
#pragma once

#include <stdio.h>

#include "analysis/call_tree.h"
#include "export/timemory.h"

/* Labels are indented, and JSON is nested, no deeper: Python parses under 500 levels of nodes. */
#define TABLE_MOST_LEVELS 400

struct table {
    const struct timemory_options *options;
    const struct run_process *process;
    const struct call_tree *tree;
    const char *name, *description, *unit;
    uint64_t unit_ns;
    /* If not NULL, values are percentages of these: each thread's sampled time. */
    const uint64_t *thread_ns;
    uint32_t threads, ranks;
};

/* A tally in the table's unit. */
struct figures {
    double sum, mean, min, max, variance, squares;
};

struct figures table_figures(const struct table *table, const struct call_node *node,
                             const struct tally *tally, uint64_t sum);
/* Allocates a label such as "|0>>>   |_name", with at most `most_blanks` before the branch. */
char *table_label(const struct table *table, const struct call_node *node, const char *name,
                  size_t most_blanks);

void table_write_text(const struct table *table, FILE *out);
void table_write_json(const struct table *table, FILE *out);
