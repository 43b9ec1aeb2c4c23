/* Call-tree profiles as rocprof-sys writes them: a text table and a JSON file for each component.
 */
#pragma once

#include "analysis/replay.h"

struct number_style {
    const char *unit;
    unsigned precision;
    bool scientific;
};

/* Where an earlier run's profiles are. */
struct timemory_input {
    const char *folder, *prefix;
    const char *extensions; /* tried after json; commas separate them */
};

struct timemory_options {
    /*
     * Allocates the path of one process's file, such as that of "wall_clock" and "diff.json", or
     * gives NULL if it is to have none. The process is NULL for those that were added up.
     */
    char *(*path_of)(const void *context, const struct run_process *process, const char *name,
                     const char *extension);
    const void *context;
    /* Told of each file, if it is not NULL. */
    void (*on_file)(void *listener, const struct run_process *process, const char *name,
                    const char *path);
    void *listener;
    /* Of regions, with commas; NULL for all. Those of counters and samples are always written. */
    const char *components;
    bool flat, timeline, collapse_threads;
    unsigned process_groups; /* add the ranks up into this many; 0 keeps processes apart */
    bool text_files, flat_json, tree_json, to_stdout;
    unsigned max_depth, max_width;
    struct number_style time, memory;
    const struct timemory_input *earlier; /* if differences are wanted */
};

#define TIMEMORY_DEFAULTS \
    { \
        .text_files = true, .flat_json = true, .tree_json = true, .max_depth = 65535, \
        .max_width = 120, .time = {"sec", 6, false}, .memory = { \
            "MB", \
            3, \
            false \
        } \
    }

/* Finds beforehand what would make the export fail for this rank: a unit, or the earlier run. */
int timemory_check(const struct timemory_options *options, int rank);
/* Appends the path of each file to `written`, unless that is NULL. */
int export_timemory(struct run *run, const struct selection *selection,
                    const struct timemory_options *options, text_vec *written);
/* What stands for a name in JSON. */
uint64_t timemory_hash(const char *name);
