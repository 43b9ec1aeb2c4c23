/* A table of texts, printed with borders, as Markdown or as CSV. */
#pragma once

#include <stdio.h>

#include "base/vec.h"

/* The first row is the heading. */
struct table {
    size_t columns;
    text_vec cells;
};

struct table_style {
    const char *separator; /* with one, CSV */
    bool is_markdown;
    /* In characters; 0 is no limit. Cells are cut to the first, and wrapped to fit the second. */
    size_t widest_cell, widest_line;
};

void table_print(const struct table *table, const struct table_style *style, FILE *out);
/* As LIKWID draws one: with corners, and all but the names to the right. */
void table_print_boxed(const struct table *table, FILE *out);
