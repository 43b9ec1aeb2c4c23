#include "export/views/sources.h"

#include <stdio.h>
#include <sys/stat.h>

#include "base/bytes.h"
#include "base/clock.h"

#define LARGEST_FILE (16 * MIB)
#define TAB_COLUMNS 8

static void read_lines(FILE *in, text_vec *lines)
{
    byte_vec line = {0};

    for (int letter = 0; letter != EOF;) {
        letter = getc_unlocked(in);
        if (letter == '\t') {
            bytes_add(&line, "        ", TAB_COLUMNS - line.count % TAB_COLUMNS);
        } else if (letter == '\n' || (letter == EOF && line.count)) {
            line.count -= line.count && *vec_last(&line) == '\r';
            bytes_add(&line, "", 1);
            vec_push(lines, must_strdup((char *)line.items));
            line.count = 0;
        } else if (letter != EOF) {
            vec_push(&line, (uint8_t)letter);
        }
    }
    vec_free(&line);
}

/* Gives why it could not. A recording may name any path, so only a plain file is opened. */
static const char *read_file(const struct run *run, struct shown_file *file)
{
    struct stat status;

    if (*file->path != '/')
        return "has no full path in the recording";
    if (stat(file->path, &status) || !S_ISREG(status.st_mode))
        return "is not on this machine";
    if ((uint64_t)status.st_mtim.tv_sec * NS_PER_S + (uint64_t)status.st_mtim.tv_nsec >
        run->start_realtime_ns)
        return "is newer than the run";
    if ((uint64_t)status.st_size > LARGEST_FILE)
        return "is larger than 16 MiB";
    /* The files of /proc claim no size, and some never end. */
    if (!status.st_size)
        return "is empty";

    FILE *in = fopen(file->path, "re");
    if (!in)
        return "cannot be read";
    read_lines(in, &file->lines);
    fclose(in);
    return NULL;
}

const char *sources_line(struct sources *sources, const char *path, uint32_t line)
{
    if (!path)
        return NULL;
    if (!map_get(&sources->links, (uintptr_t)path)) {
        struct shown_file file = {.path = path};

        file.why_not = read_file(sources->run, &file);
        map_put(&sources->links, (uintptr_t)path, 1 + (uint32_t)vec_push(&sources->files, file));
    }

    const text_vec *lines =
        &vec_at(&sources->files, map_get(&sources->links, (uintptr_t)path) - 1)->lines;
    return line && line <= lines->count ? lines->items[line - 1] : NULL;
}

void sources_free(struct sources *sources)
{
    vec_each (file, &sources->files)
        text_vec_free(&file->lines);
    vec_free(&sources->files);
    map_free(&sources->links);
}
