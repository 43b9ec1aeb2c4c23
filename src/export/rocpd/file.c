#include "export/rocpd/file.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/error.h"
#include "base/output.h"
#include "base/text.h"

/* With the widest row, this stays under the 999 parameters that older SQLites allow. */
#define BATCH_ROWS 48

bool rocpd_file_check(struct rocpd_file *file, int result)
{
    if (likely(result == SQLITE_OK || result == SQLITE_DONE || result == SQLITE_ROW) ||
        file->status)
        return !file->status;

    int code = result == SQLITE_FULL ? ENOSPC : 0;
    /* sqlite3_system_errno does not know why a commit failed, but the file does. */
    if (result == SQLITE_IOERR)
        sqlite3_file_control(file->database, "main", SQLITE_FCNTL_LAST_ERRNO, &code);

    bool lacks_space = code == ENOSPC || code == EDQUOT || code == EFBIG;
    file->status =
        error_set(code ? code : EIO, "cannot write %s: %s; %schoose another place with -o",
                  file->output.path, code ? strerror(code) : sqlite3_errmsg(file->database),
                  lacks_space ? "free some space, or " : "");
    return false;
}

void rocpd_file_execute(struct rocpd_file *file, const char *sql)
{
    if (!file->status)
        rocpd_file_check(file, sqlite3_exec(file->database, sql, NULL, NULL, NULL));
}

sqlite3_stmt *rocpd_file_prepare(struct rocpd_file *file, const char *sql)
{
    sqlite3_stmt *statement = NULL;

    if (!file->status)
        rocpd_file_check(file, sqlite3_prepare_v2(file->database, sql, -1, &statement, NULL));
    return statement;
}

static sqlite3_stmt *prepare_insert(struct rocpd_file *file, enum rocpd_table table)
{
    const struct rocpd_batch *batch = &file->batches[table];
    size_t width = batch->cells.count / batch->rows;
    byte_vec values = {0};

    for (size_t cell = 0; cell < batch->cells.count; cell++) {
        const char *text = !cell ? "(?" : cell % width ? ",?" : "),(?";

        bytes_add(&values, text, strlen(text));
    }
    bytes_add(&values, ")", 2);

    /* OR FAIL spares SQLite from preparing to undo the statement. */
    char *sql =
        must_format("INSERT OR FAIL INTO rocpd_%s%s (%s) VALUES %s", rocpd_layouts[table].name,
                    file->suffix, rocpd_layouts[table].filled, (char *)values.items);
    sqlite3_stmt *statement = rocpd_file_prepare(file, sql);
    free(sql);
    vec_free(&values);
    return statement;
}

static int bind_cell(sqlite3_stmt *statement, int place, const struct rocpd_cell *cell)
{
    switch (cell->kind) {
    case CELL_NUMBER:
        return sqlite3_bind_int64(statement, place, cell->number);
    case CELL_REAL:
        return sqlite3_bind_double(statement, place, cell->real);
    case CELL_TEXT:
    case CELL_CONSTANT:
        return sqlite3_bind_text(statement, place, cell->text, -1, SQLITE_STATIC);
    default:
        return sqlite3_bind_null(statement, place);
    }
}

static void flush_batch(struct rocpd_file *file, enum rocpd_table table)
{
    struct rocpd_batch *batch = &file->batches[table];
    bool is_full = batch->rows == BATCH_ROWS;
    int result = SQLITE_OK, place = 0;

    if (is_full && !batch->insert_full)
        batch->insert_full = prepare_insert(file, table);

    sqlite3_stmt *insert = is_full ? batch->insert_full : prepare_insert(file, table);
    if (!file->status) {
        vec_each (cell, &batch->cells)
            result = result ? result : bind_cell(insert, ++place, cell);
        rocpd_file_check(file, result ? result : sqlite3_step(insert));
        sqlite3_reset(insert);
    }
    if (!is_full)
        sqlite3_finalize(insert);
    vec_each (cell, &batch->cells)
        if (cell->kind == CELL_TEXT)
            free((char *)cell->text);
    batch->cells.count = batch->rows = 0;
}

int64_t rocpd_file_add(struct rocpd_file *file, enum rocpd_table table,
                       const struct rocpd_cell cells[], size_t count)
{
    struct rocpd_batch *batch = &file->batches[table];

    for (size_t i = 0; i < count; i++)
        vec_push(&batch->cells,
                 cells[i].kind == CELL_TEXT ? cell_text(text_as_utf8(cells[i].text)) : cells[i]);
    if (++batch->rows == BATCH_ROWS)
        flush_batch(file, table);
    /* SQLite numbers the rows of a new table from 1. */
    return ++batch->last_id;
}

static int open_output(struct output *output, const char *path)
{
    struct stat status;

    if (!stat(path, &status) && !S_ISREG(status.st_mode))
        return error_set(
            EINVAL, "cannot write %s: a database must be a regular file; name one with -o", path);

    /* What a link points to is also replaced only once the new file is whole. */
    char *target = !lstat(path, &status) && S_ISLNK(status.st_mode) ? realpath(path, NULL) : NULL;
    int result = output_open_named(output, target ? target : path);
    free(target);
    return result;
}

int rocpd_file_open(struct rocpd_file *file, const char *path, const char *guid)
{
    text_vec statements = {0};

    *file = (struct rocpd_file){0};

    int status = open_output(&file->output, path);
    if (status)
        return status;
    file->suffix = must_format("_%s", guid);
    for (char *dash; (dash = strchr(file->suffix, '-'));)
        *dash = '_';

    /*
     * Nobody else sees the file yet, so it needs no journal and no locks, which network file
     * systems often lack. The dot keeps a name that starts with `file:` from being read as a URI.
     */
    const char *unfinished = file->output.temporary_path ? file->output.temporary_path : path;
    char *name = must_format("%s%s", *unfinished == '/' ? "" : "./", unfinished);
    rocpd_file_check(file,
                     sqlite3_open_v2(name, &file->database,
                                     SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, "unix-none"));
    free(name);
    rocpd_file_execute(file, "PRAGMA page_size = 16384; PRAGMA journal_mode = OFF;"
                             "PRAGMA synchronous = OFF; PRAGMA secure_delete = OFF;"
                             "PRAGMA foreign_keys = OFF; BEGIN");
    rocpd_define_tables(&statements, guid, file->suffix);
    rocpd_define_views(&statements);
    vec_each (statement, &statements)
        rocpd_file_execute(file, *statement);
    text_vec_free(&statements);
    return file->status ? rocpd_file_close(file) : 0;
}

/* A reader would apply the journal of the database that was replaced to the new one. */
static void remove_old_journals(const char *path)
{
    static const char *const endings[] = {"-journal", "-wal", "-shm"};

    for (size_t i = 0; i < ARRAY_SIZE(endings); i++) {
        char *journal = must_format("%s%s", path, endings[i]);

        unlink(journal);
        free(journal);
    }
}

int rocpd_file_close(struct rocpd_file *file)
{
    char *path = must_strdup(file->output.path);

    for (enum rocpd_table table = 0; table < ROCPD_TABLE_COUNT; table++) {
        if (file->batches[table].rows)
            flush_batch(file, table);
        sqlite3_finalize(file->batches[table].insert_full);
        vec_free(&file->batches[table].cells);
    }
    rocpd_file_execute(file, "COMMIT");
    sqlite3_close(file->database);

    int status = output_close(&file->output, file->status);
    if (!status)
        remove_old_journals(path);
    free(path);
    free(file->suffix);
    return status;
}
