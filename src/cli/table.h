/* A table of texts, printed with borders, as Markdown or as CSV. */
#pragma once

#include <stdio.h>

#include "base/vec.h"

/* The first row is the heading. */
struct table {
    size_t columns;
    text_vec cells;
};

/* With a `separator`, CSV. A cell is cut to `widest` characters, unless that is 0. */
void table_print(const struct table *table, const char *separator, bool as_markdown, size_t widest,
                 FILE *out);
