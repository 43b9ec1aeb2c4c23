#include "cli/output_paths.h"

#include <ctype.h>
#include <stdio.h>

#include "base/files.h"
#include "recorder/client.h"

bool output_paths_is_inner_rank(const struct output_paths *paths, const struct run_process *process)
{
    return process->rank >= 0 && paths->profile->run->launches.count == 1 &&
           paths->profile->run->launches.items[0].rank < 0;
}

bool output_paths_name_rank(const char *pattern)
{
    return strstr(pattern, "%r") || strstr(pattern, "%nid%");
}

struct path_facts output_paths_facts(const struct output_paths *paths,
                                     const struct run_process *process)
{
    const struct launch *launch =
        output_paths_is_inner_rank(paths, process) ? NULL : paths->profile->outcome;

    return (struct path_facts){launch ? &launch->command : &process->command, process->pid,
                               process->rank,
                               (time_t)(paths->profile->run->start_realtime_ns / NS_PER_S)};
}

/* From the last dot, or from the one before it in the name of a difference. */
static const char *extension_of(const char *name)
{
    const char *base = basename(name), *difference = strstr(base, ".diff.");

    return difference ? difference : strrchr(base, '.') ? strrchr(base, '.') : "";
}

/* Where outputs must have a fixed place, they go above the recording, which no run overwrites. */
static bool writes_into_run_folder(const struct settings *settings)
{
    return !settings->is_rocprof && setting_is_on(settings, SETTING_TIME_OUTPUT);
}

static char *folder_for(const struct output_paths *paths, const struct run_process *process)
{
    char *pattern = client_root_pattern(paths->settings), *folder;
    const struct path_facts facts = output_paths_facts(paths, process);

    if (output_paths_is_inner_rank(paths, process) && output_paths_name_rank(pattern)) {
        char *root = path_keys_expand(pattern, paths->settings, &facts);

        folder = writes_into_run_folder(paths->settings)
                     ? must_format("%s/%s", root, basename(paths->folder))
                     : must_strdup(root);
        free(root);
    } else {
        folder = must_strdup(paths->folder);
    }
    free(pattern);
    return folder;
}

char *output_paths_make(const struct output_paths *paths, const struct run_process *process,
                        const char *inner, const char *file, bool has_id)
{
    const struct settings *settings = paths->settings;
    const struct path_facts facts = output_paths_facts(paths, process);
    char *prefix =
        path_keys_expand(setting_text(settings, SETTING_OUTPUT_PREFIX), settings, &facts);
    char *name = path_keys_expand(file, settings, &facts), id[16] = "";
    char *root = folder_for(paths, process);
    const char *extension = extension_of(name);
    int stem = (int)(strlen(name) - strlen(extension));

    if (has_id)
        snprintf(id, sizeof(id), "-%d", process->rank < 0 ? process->pid : process->rank);

    char *path =
        strchr(name, '/')
            ? must_format("%.*s%s%s", stem, name, id, extension)
            : must_format("%s/%s%s%s%.*s%s%s", root, inner, prefix,
                          *prefix && isalnum((unsigned char)prefix[strlen(prefix) - 1]) ? "-" : "",
                          stem, name, id, extension);
    char *folder = must_memdup(path, (size_t)(basename(path) - path));
    folder_create(folder);
    free(folder);
    free(root);
    free(prefix);
    free(name);
    return path;
}

struct output_paths output_paths_of(const struct settings *settings, const struct profile *profile,
                                    const char *run_folder)
{
    const char *slash = strrchr(run_folder, '/');
    char *folder = writes_into_run_folder(settings) ? must_strdup(run_folder)
                   : slash ? must_memdup(run_folder, (size_t)(slash - run_folder))
                           : must_strdup(".");

    return (struct output_paths){settings, profile, folder};
}
