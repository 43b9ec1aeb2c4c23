/* The two rows that rocpd needs for each region, by plain prepared inserts: inserts FILE COUNT. */
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define KEYS "id INTEGER PRIMARY KEY, guid DEFAULT '00000000-0000-0000-0000-000000000000', "

static sqlite3 *database;

static void check(int result)
{
    if (result == SQLITE_OK || result == SQLITE_DONE)
        return;
    fprintf(stderr, "inserts: %s\n", sqlite3_errmsg(database));
    exit(1);
}

static void insert(sqlite3_stmt *statement, sqlite3_int64 number)
{
    check(sqlite3_bind_int64(statement, 1, number));
    check(sqlite3_step(statement));
    check(sqlite3_reset(statement));
}

int main(int argc, char **argv)
{
    sqlite3_stmt *event, *region;

    if (argc != 3)
        return 2;
    unlink(argv[1]);
    check(sqlite3_open_v2(argv[1], &database,
                          SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, NULL));
    check(sqlite3_exec(database,
                       "PRAGMA page_size = 16384; PRAGMA journal_mode = OFF;"
                       "PRAGMA synchronous = OFF; BEGIN;"
                       "CREATE TABLE event (" KEYS "category, stack, parent, flow, a, b, c);"
                       "CREATE TABLE region (" KEYS "nid, pid, tid, start, end, name, event, a)",
                       NULL, NULL, NULL));
    check(sqlite3_prepare_v2(database,
                             "INSERT INTO event (category, stack, a, b, c)"
                             " VALUES (2, ?1, '{}', '{}', '{}')",
                             -1, &event, NULL));
    check(sqlite3_prepare_v2(database,
                             "INSERT INTO region (nid, pid, tid, start, end, name, event, a)"
                             " VALUES (1, 1, 1, ?1 << 20, (?1 << 20) + 9, 3, ?1, '{}')",
                             -1, &region, NULL));
    for (long i = 0, count = strtol(argv[2], NULL, 10); i < count; i++) {
        insert(event, i);
        insert(region, i);
    }
    check(sqlite3_exec(database, "COMMIT", NULL, NULL, NULL));
    return 0;
}
