/* A table of the report, which holds its first rows and counts the rest. */
#pragma once

#include "export/html/parts.h"

struct html_tables {
    json_t *list, *last;
    size_t most_rows;
};

/*
 * Starts a table in a section. Each column is `Title:kind`, and a bar separates them; the kinds are
 * in share/report/tables.js.
 */
void html_table_start(struct html_tables *tables, const char *section, const char *title,
                      const char *columns);
/* If not, the row is counted as left out. */
bool html_table_has_room(struct html_tables *tables, size_t most_rows);
void html_table_add(struct html_tables *tables, json_t *const cells[], size_t cell_count);

/* The cells are only worked out if there is room. */
#define HTML_ROW_WITHIN(tables, most_rows, ...) \
    do { \
        if (html_table_has_room(tables, most_rows)) { \
            json_t *const cells_[] = {__VA_ARGS__}; \
            html_table_add(tables, cells_, sizeof(cells_) / sizeof(json_t *)); \
        } \
    } while (0)

#define HTML_ROW(tables, ...) HTML_ROW_WITHIN(tables, (tables)->most_rows, __VA_ARGS__)

/* As `solver.c:12`; null without a file. */
json_t *html_place(const char *file, uint32_t line);

static inline json_t *html_share(uint64_t part, uint64_t all)
{
    return all ? real((double)part / (double)all) : json_null();
}

void html_add_gpu_tables(struct html_tables *tables, const struct profile *profile);
