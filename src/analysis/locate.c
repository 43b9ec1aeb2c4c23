#include "analysis/locate.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"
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

int locate_recordings(const char *place, text_vec *recordings, char **folder)
{
    struct stat file;

    if (stat(place, &file) || access(place, R_OK))
        return error_set(errno,
                         "cannot read %s: %s; name a run's folder, or record one with sonde run",
                         place, strerror(errno));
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
        return error_set(ENOENT,
                         "%s holds no run; name a folder that has a " RECORDING_SUFFIX
                         " file, or the folder above it",
                         place);
    if (!recordings->count)
        *recordings = locate_recordings_in(*folder);
    return 0;
}
