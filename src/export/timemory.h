/* Call-tree profiles as rocprof-sys writes them: a text table and a JSON file for each component.
 */
#pragma once

#include "analysis/replay.h"

struct timemory_options {
    /* Allocates the path of one process's file, such as that of "wall_clock" and "json". */
    char *(*path_of)(const void *context, const struct run_process *process, const char *name,
                     const char *extension);
    const void *context;
    bool flat, timeline, collapse_threads;
    bool text_files, flat_json, tree_json, to_stdout;
    unsigned max_depth, max_width, precision;
    bool scientific;
    const char *units; /* sec, msec, usec or nsec */
};

#define TIMEMORY_DEFAULTS \
    { \
        .text_files = true, .flat_json = true, .tree_json = true, .max_depth = 65535, \
        .max_width = 120, .precision = 6, .units = "sec" \
    }

/* Appends the path of each file to `written`. */
int export_timemory(struct run *run, const struct selection *selection,
                    const struct timemory_options *options, text_vec *written);
