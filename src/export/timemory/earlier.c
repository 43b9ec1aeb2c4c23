#include "export/timemory/earlier.h"

#include <ctype.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"

#define NO_ID (-1)

static int compare_ids(const void *left, const void *right)
{
    return COMPARE(*(const long *)left, *(const long *)right);
}

/* Whether `name`, which follows the stem, is a profile's. */
static bool parse_name(const struct earlier_run *earlier, const char *name, long *id)
{
    for (const struct component *one = components; one < components + component_count; one++) {
        if (!text_starts_with(name, one->name))
            continue;

        char *rest = (char *)name + strlen(one->name);
        *id = *rest == '-' && isdigit((unsigned char)rest[1]) ? strtol(rest + 1, &rest, 10) : NO_ID;
        vec_each (extension, &earlier->extensions)
            if (!strcmp(rest, *extension))
                return true;
    }
    return false;
}

/* Sets the stem and the ids. Gives the time of the newest profile there, or 0 if there is none. */
static double look_in(struct earlier_run *earlier, const char *folder, const char *prefix)
{
    bool needs_dash = *prefix && isalnum((unsigned char)prefix[strlen(prefix) - 1]);
    struct map seen = {0};
    struct stat facts;
    double newest = 0;
    long id;

    free(earlier->stem);
    earlier->stem = must_format("%s/%s%s", folder, prefix, needs_dash ? "-" : "");
    earlier->ids.count = 0;

    const char *start = strrchr(earlier->stem, '/') + 1;
    char *inner = must_memdup(earlier->stem, (size_t)(start - earlier->stem));
    text_vec paths = folder_list(inner);

    vec_each (path, &paths) {
        const char *name = basename(*path);

        if (!text_starts_with(name, start) || !parse_name(earlier, name + strlen(start), &id) ||
            stat(*path, &facts))
            continue;
        newest =
            MAX(newest, 1 + (double)facts.st_mtim.tv_sec + (double)facts.st_mtim.tv_nsec / 1e9);
        if (!map_get(&seen, (uint64_t)id))
            vec_push(&earlier->ids, id);
        map_put(&seen, (uint64_t)id, 1);
    }
    vec_sort(&earlier->ids, compare_ids);
    map_free(&seen);
    text_vec_free(&paths);
    free(inner);
    return newest;
}

static void look_in_newest_run(struct earlier_run *earlier, const struct timemory_input *input)
{
    text_vec folders = folder_list(input->folder);
    const char *best = input->folder;
    double newest = 0;

    vec_each (folder, &folders) {
        double time = look_in(earlier, *folder, input->prefix);

        best = time > newest ? *folder : best;
        newest = MAX(newest, time);
    }
    look_in(earlier, best, input->prefix);
    text_vec_free(&folders);
}

int earlier_open(struct earlier_run *earlier, const struct timemory_input *input)
{
    text_vec extensions = text_split(input->extensions, ",");

    *earlier = (struct earlier_run){0};
    vec_push(&earlier->extensions, must_strdup(".json"));
    vec_each (extension, &extensions)
        vec_push(&earlier->extensions, must_format(".%s", *extension + (**extension == '.')));
    text_vec_free(&extensions);
    if (access(input->folder, R_OK | X_OK))
        return error_set(errno,
                         "cannot read the earlier run's folder %s: %s; give --profile-diff the "
                         "folder that holds its JSON profiles",
                         input->folder, strerror(errno));
    if (look_in(earlier, input->folder, input->prefix) == 0)
        look_in_newest_run(earlier, input);
    if (!earlier->ids.count)
        return error_set(ENOENT,
                         "there is no profile to compare with, such as %swall_clock*.json; give "
                         "--profile-diff the folder and the prefix of a run with --profile",
                         earlier->stem);
    return 0;
}

void earlier_close(struct earlier_run *earlier)
{
    free(earlier->stem);
    text_vec_free(&earlier->extensions);
    vec_free(&earlier->ids);
}

static char *existing_path(const struct earlier_run *earlier, const char *name, long id)
{
    vec_each (extension, &earlier->extensions) {
        char *path = id == NO_ID ? must_format("%s%s%s", earlier->stem, name, *extension)
                                 : must_format("%s%s-%ld%s", earlier->stem, name, id, *extension);

        if (!access(path, F_OK))
            return path;
        free(path);
    }
    return NULL;
}

char *earlier_path(const struct earlier_run *earlier, const struct component *component, int rank,
                   size_t place)
{
    if (rank < 0)
        return place < earlier->ids.count
                   ? existing_path(earlier, component->name, earlier->ids.items[place])
                   : NULL;

    char *path = place ? NULL : existing_path(earlier, component->name, rank);
    /* A job of one rank may have left its rank out. */
    return path || place || rank ? path : existing_path(earlier, component->name, NO_ID);
}

int earlier_load(const char *path, const struct component *component, json_t **body)
{
    int fd = file_open_regular(path);
    FILE *file = fd < 0 ? NULL : fdopen(fd, "r");
    json_error_t error;

    *body = NULL;
    if (!file)
        return error_set(EIO, "cannot read the earlier profile %s: %s", path,
                         strerror(fd < 0 ? -fd : errno));

    /* timemory's hashes use all 64 bits, which Jansson's integers cannot hold. */
    json_t *root = json_loadf(file, JSON_DECODE_INT_AS_REAL, &error);
    fclose(file);
    if (!root)
        return error_set(EINVAL, "%s:%d: %s; only a whole JSON profile can be compared with", path,
                         error.line, error.text);

    json_t *found = json_object_get(json_object_get(root, "timemory"), component->key);
    if (json_array_size(json_object_get(found, "ranks")) ||
        json_array_size(json_object_get(found, "graph")) ||
        json_array_size(json_object_get(found, "mpi")))
        *body = json_incref(found);
    json_decref(root);
    return *body ? 0
                 : error_set(EINVAL,
                             "%s has no rows under timemory.%s; compare with a profile "
                             "that Sonde or rocprof-sys wrote",
                             path, component->key);
}
