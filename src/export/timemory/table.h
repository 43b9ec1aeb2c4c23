/* The figures of one component's file, and what its text and its JSON share. */
#pragma once

#include <stdio.h>

#include "export/timemory/components.h"
#include "export/timemory/timemory.h"

/* Labels are indented, and JSON is nested, no deeper: Python parses under 500 levels of nodes. */
#define TABLE_MOST_LEVELS 400

enum figure {
    FIGURE_SUM,
    FIGURE_MEAN,
    FIGURE_MIN,
    FIGURE_MAX,
    FIGURE_VARIANCE,
    FIGURE_STDDEV,
    FIGURE_SQUARES,
    FIGURE_COUNT
};

/* Their names in JSON's `stats`; NULL for one that is not there. */
extern const char *const figure_keys[FIGURE_COUNT];

/* In the column's unit. What is not known is NAN. */
struct figures {
    int64_t count;
    double of[FIGURE_COUNT];
};

struct cell {
    struct figures inclusive, exclusive;
};

struct timemory_column {
    struct metric metric;
    char unit[24];
    double unit_value; /* in ns, bytes, or bytes for each ns */
    unsigned precision;
    bool scientific;
};

struct row {
    const char *name;
    uint32_t thread, depth;
    bool is_lower_bound; /* the budget switched it off */
};

/* The rows of one process, or of several added up, depth first. */
struct section {
    int first_rank, last_rank; /* -1 if there is none */
    int pid;                   /* of the first process */
    uint32_t threads;
    VEC(struct row) rows;
    VEC(struct cell) cells; /* by row, and then by column */
};

struct table {
    const struct timemory_options *options;
    const struct component *component;
    const char *description;
    const char *earlier; /* the file that was subtracted; NULL if none was */
    uint32_t ranks, processes;
    VEC(struct timemory_column) columns;
    VEC(struct section) sections;
};

/* What a section is made from. Its trees must be ordered. */
struct group {
    struct process_calls *calls;
    int first_rank, last_rank, pid;
};

int table_check_units(const struct timemory_options *options);
/* Leaves out the columns and the branches in which nothing was measured, which may be all. */
void table_fill(struct table *table, const struct run *run, const struct group groups[],
                size_t group_count);
void table_free(struct table *table);

static inline struct cell *table_cells(const struct table *table, const struct section *section,
                                       const struct row *row)
{
    return section->cells.items + (size_t)(row - section->rows.items) * table->columns.count;
}

/* Allocates a label such as "|0>>>   |_name", with at most `most_blanks` before the branch. */
char *table_label(const struct table *table, const struct section *section, const struct row *row,
                  const char *name, size_t most_blanks);

void table_write_text(const struct table *table, FILE *out);
void table_write_json(const struct table *table, FILE *out);
