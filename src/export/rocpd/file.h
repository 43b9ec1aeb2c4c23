/* A rocpd database while it is written. After a failure nothing is written; closing reports it. */
#pragma once

#include <sqlite3.h>

#include "base/files.h"
#include "base/output.h"
#include "export/rocpd/schema.h"

struct rocpd_cell {
    enum { CELL_NULL, CELL_NUMBER, CELL_REAL, CELL_TEXT, CELL_CONSTANT } kind;
    union {
        int64_t number;
        double real;
        const char *text;
    };
};

/* Rows wait here, since one statement for many rows costs far less than one for each. */
struct rocpd_batch {
    VEC(struct rocpd_cell) cells;
    size_t rows;
    sqlite3_stmt *insert_full;
    int64_t last_id;
};

struct rocpd_file {
    struct output output;
    sqlite3 *database;
    char *suffix;
    struct rocpd_batch batches[ROCPD_TABLE_COUNT];
    int status;
};

/* Creates the schema. `guid` tells this file's rows from those of others. */
int rocpd_file_open(struct rocpd_file *file, const char *path, const char *guid);
/* The file appears under its name only if all went well. */
int rocpd_file_close(struct rocpd_file *file);

/* Adds a row, with a cell for each of the layout's `filled` columns, and gives its id. */
int64_t rocpd_file_add(struct rocpd_file *file, enum rocpd_table table,
                       const struct rocpd_cell cells[], size_t count);

#define ROCPD_ADD(file, table, ...) \
    ({ \
        const struct rocpd_cell rocpd_cells_[] = {__VA_ARGS__}; \
        rocpd_file_add(file, table, rocpd_cells_, ARRAY_SIZE(rocpd_cells_)); \
    })

/* Takes what a call of SQLite gave. False if that call, or an earlier one, failed. */
bool rocpd_file_check(struct rocpd_file *file, int result);
void rocpd_file_execute(struct rocpd_file *file, const char *sql);
/* NULL after a failure. */
sqlite3_stmt *rocpd_file_prepare(struct rocpd_file *file, const char *sql);

static inline struct rocpd_cell cell_null(void)
{
    return (struct rocpd_cell){.kind = CELL_NULL};
}

static inline struct rocpd_cell cell_number(int64_t number)
{
    return (struct rocpd_cell){CELL_NUMBER, .number = number};
}

/* NULL for the id 0. */
static inline struct rocpd_cell cell_id(int64_t id)
{
    return id ? cell_number(id) : cell_null();
}

static inline struct rocpd_cell cell_real(double real)
{
    return (struct rocpd_cell){CELL_REAL, .real = real};
}

/* Any bytes. They are copied, as valid UTF-8, when the row is added. */
static inline struct rocpd_cell cell_text(const char *text)
{
    return (struct rocpd_cell){CELL_TEXT, .text = text};
}

/* Valid UTF-8 that lasts until the file is closed. */
static inline struct rocpd_cell cell_constant(const char *text)
{
    return (struct rocpd_cell){CELL_CONSTANT, .text = text};
}
