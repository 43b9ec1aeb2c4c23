#include "analysis/locate.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"
#include "base/hash.h"
#include "base/map.h"
#include "base/text.h"
#include "format/reader.h"

text_vec locate_recordings_in(const char *folder)
{
    text_vec paths = folder_list(folder), recordings = {0};
    struct stat file;

    /* macOS leaves ._NAME beside each file that it copies. */
    vec_each (path, &paths)
        if (text_ends_with(*path, RECORDING_SUFFIX) && !text_starts_with(basename(*path), "._") &&
            !stat(*path, &file) && S_ISREG(file.st_mode))
            vec_push(&recordings, must_strdup(*path));
    text_vec_free(&paths);
    return recordings;
}

struct record locate_node_of(const char *recording)
{
    struct reader reader;
    struct cursor payload;
    struct record node = {0};

    if (!reader_open(&reader, recording)) {
        if (reader_next_block(&reader, BLOCK_RECORDS, &payload))
            reader_next_record(&payload, &node);
        reader_close(&reader);
    }
    node.text = NULL;
    node.text_size = 0;
    return node.kind == RECORD_NODE ? node : (struct record){0};
}

/* By what the recording says, since copying changes a file's times. */
uint64_t locate_start_of(const char *recording)
{
    const struct record node = locate_node_of(recording);
    struct stat file;

    if (node.kind == RECORD_NODE)
        return node.fields[NODE_START_REALTIME_NS];
    return stat(recording, &file) ? 0 : ns_of_timespec(file.st_mtim);
}

/* rocprof-sys's layout has a folder for the time between the output folder and the runs. */
static void find_newest_run(const char *folder, int depth, char **newest, uint64_t *newest_start)
{
    text_vec runs = folder_list(folder);

    vec_each (run, &runs) {
        text_vec recordings = locate_recordings_in(*run);
        uint64_t start = recordings.count ? locate_start_of(recordings.items[0]) : 0;

        if (start > *newest_start) {
            free(*newest);
            *newest = must_strdup(*run);
            *newest_start = start;
        } else if (!recordings.count && depth > 1) {
            find_newest_run(*run, depth - 1, newest, newest_start);
        }
        text_vec_free(&recordings);
    }
    text_vec_free(&runs);
}

static int check_place(const char *place, struct stat *file)
{
    if (stat(place, file) || access(place, R_OK))
        return error_set(errno,
                         "cannot read %s: %s; name a run's folder, or record one with sonde run",
                         place, strerror(errno));
    return 0;
}

static int refuse_empty(const char *place)
{
    return error_set(ENOENT,
                     "%s holds no run; name a folder that has a " RECORDING_SUFFIX
                     " file, or the folder above it",
                     place);
}

/* Links are followed, so `seen` keeps a folder from counting twice. */
static int find_runs(const char *folder, struct map *seen, text_vec *runs)
{
    struct stat file;

    if (stat(folder, &file) || !S_ISDIR(file.st_mode))
        return 0;

    uint64_t key = hash_word(file.st_dev) + file.st_ino;
    if (map_get(seen, key))
        return 0;
    map_put(seen, key, 1);

    int status = check_place(folder, &file);
    text_vec recordings = locate_recordings_in(folder), entries = folder_list(folder);
    if (recordings.count)
        vec_push(runs, must_strdup(folder));
    vec_each (entry, &entries)
        status = status ? status : find_runs(*entry, seen, runs);
    text_vec_free(&recordings);
    text_vec_free(&entries);
    return status;
}

int locate_runs(const char *place, text_vec *runs)
{
    struct map seen = {0};
    struct stat file;
    int status = check_place(place, &file);

    *runs = (text_vec){0};
    if (!status && !S_ISDIR(file.st_mode))
        vec_push(runs, must_strdup(place));
    else if (!status)
        status = find_runs(place, &seen, runs);
    map_free(&seen);
    return status || runs->count ? status : refuse_empty(place);
}

int locate_recordings(const char *place, text_vec *recordings, char **folder)
{
    struct stat file;
    int status = check_place(place, &file);

    if (status)
        return status;
    if (!S_ISDIR(file.st_mode)) {
        *recordings = (text_vec){0};
        vec_push(recordings, must_strdup(place));
        *folder = must_strdup(place);
        return 0;
    }
    *recordings = locate_recordings_in(place);
    *folder = recordings->count ? must_strdup(place) : NULL;
    if (!*folder)
        find_newest_run(place, 2, folder, &(uint64_t){0});
    if (!*folder)
        return refuse_empty(place);
    if (!recordings->count)
        *recordings = locate_recordings_in(*folder);
    return 0;
}
