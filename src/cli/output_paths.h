/* Where the files that follow a run go, by the settings and their keys, such as %rank%. */
#pragma once

#include "analysis/profile.h"
#include "settings/path_keys.h"

struct output_paths {
    const struct settings *settings;
    const struct profile *profile;
    char *folder; /* allocated */
};

struct output_paths output_paths_of(const struct settings *settings, const struct profile *profile,
                                    const char *run_folder);
/* FOLDER/INNER/PREFIX-NAME-ID.EXTENSION. A name with a folder in it keeps that. All are created. */
char *output_paths_make(const struct output_paths *paths, const struct run_process *process,
                        const char *inner, const char *file, bool has_id);
struct path_facts output_paths_facts(const struct output_paths *paths,
                                     const struct run_process *process);
/* As under sonde run -- mpirun, where it had no launcher of its own to work out its keys. */
bool output_paths_is_inner_rank(const struct output_paths *paths,
                                const struct run_process *process);
bool output_paths_name_rank(const char *pattern);
