/* Groups of GPU counters with their metrics: text files in LIKWID's format. */
#pragma once

#include "base/text.h"
#include "format/gpu_counters.h"

/*
 * Its events come first, as COLUMN_COUNT until a GPU says otherwise, and then its metrics, whose
 * names keep their [unit]. A text that it lacks is empty.
 */
struct group {
    char *name, *path, *summary, *description;
    VEC(struct column) columns;
    text_vec warnings; /* for whoever uses the group; each has the file and the line */
    text_vec texts;    /* what the columns point to */
};

typedef VEC(struct group) group_vec;

/*
 * `choice` is a group's name, a file, or a list such as `EVENT:ROCM0,EVENT:ROCM1`. `folder` is the
 * counting family's. -ENOENT, naming the nearest, if there is no such group.
 */
int group_load(struct group *group, const char *choice, const char *folder,
               const char *architecture);
/*
 * By name. The user's own hide ours. With no architecture, those of every one. A file that cannot
 * be read gives a group with no columns, whose summary says why.
 */
group_vec groups_list(const char *folder, const char *architecture);
/* By its name without the unit, in any case. NULL if there is none. */
const struct column *group_find_metric(const struct group *group, const char *name);
void group_free(struct group *group);
