/* Finds the JSON profiles of an earlier run. */
#pragma once

#include <jansson.h>

#include "export/timemory/components.h"
#include "export/timemory/timemory.h"

struct earlier_run {
    char *stem;          /* what its paths start with */
    text_vec extensions; /* each with its dot */
    VEC(long) ids;       /* the pids or ranks in its names, rising; -1 stands for no id */
};

/* Fails if there is no profile in the folder, or in any run's folder inside it. */
int earlier_open(struct earlier_run *earlier, const struct timemory_input *input);
void earlier_close(struct earlier_run *earlier);

/*
 * Allocates the path of the file to compare with, or gives NULL. A rank has that of the same rank.
 * Pids differ from run to run, so the processes of a run without ranks go by their `place` in it.
 */
char *earlier_path(const struct earlier_run *earlier, const struct component *component, int rank,
                   size_t place);
/* Gives the component's object, which has rows in at least one of the two layouts. */
int earlier_load(const char *path, const struct component *component, json_t **body);
