/*
 * queries ROWS [PIPE]: fills, indexes and joins a table in SQLite, which is linked statically.
 * It writes a line to the pipe before that work and one after it.
 */
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>

static void tell(const char *path)
{
    FILE *pipe = path ? fopen(path, "w") : NULL;

    if (pipe) {
        fputs("now\n", pipe);
        fclose(pipe);
    }
}

static int print_row(void *unused, int count, char **values, char **names)
{
    (void)unused;
    (void)names;
    for (int i = 0; i < count; i++)
        puts(values[i] ? values[i] : "0");
    return 0;
}

int main(int argc, char **argv)
{
    sqlite3 *database;

    if (argc < 2 || sqlite3_open(":memory:", &database))
        return 2;

    char *script = sqlite3_mprintf(
        "CREATE TABLE item (id INTEGER PRIMARY KEY, parent, name);"
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < %ld)"
        " INSERT INTO item SELECT i, i * 7919 %% 10007, 'item ' || (i * 31 %% 65521) FROM n;"
        "CREATE INDEX by_parent ON item (parent);"
        "CREATE INDEX by_name ON item (name);"
        "SELECT count(*), sum(length(a.name) + b.parent) FROM item a JOIN item b ON b.id = "
        "a.parent",
        strtol(argv[1], NULL, 10));
    tell(argv[2]);
    if (sqlite3_exec(database, script, print_row, NULL, NULL)) {
        fprintf(stderr, "queries: %s\n", sqlite3_errmsg(database));
        return 1;
    }
    tell(argv[2]);
    sqlite3_free(script);
    return sqlite3_close(database);
}
