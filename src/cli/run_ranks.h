/*
 * What only a rank's own launcher knows: its environment, its machine, and whether the filters
 * leave it out. Each leaves that beside the recording, for the one that writes the outputs.
 */
#pragma once

#include <jansson.h>

#include "analysis/run.h"
#include "settings/settings.h"

struct rank {
    const struct launch *launch; /* NULL if its record was lost */
    struct run_process process;  /* its first; the rank is -1 in a run that has none */
    bool wants_files, prints;
};

typedef VEC(struct rank) rank_vec;

/* Before the launcher leaves the recorder. `folder` is the one that holds the recording. */
void ranks_leave_note(const struct settings *settings, const char *folder);
/* Each rank once, rising, and never none. */
rank_vec ranks_of(const struct run *run, const struct settings *settings);
/* NULL if there is no such rank. */
const struct rank *ranks_find(const rank_vec *ranks, int number);
/* What metadata_of_launcher gave there; NULL if that launcher left no note. */
json_t *ranks_metadata(const struct run *run, const struct settings *settings, int number);
