/* The source files that a run names, if they are still what it ran. Each is read once. */
#pragma once

#include "analysis/run.h"

struct shown_file {
    const char *path;
    const char *why_not; /* NULL if it was read; "is newer than the run" */
    text_vec lines;      /* as they are, but with spaces for tabs */
};

struct sources {
    const struct run *run;
    VEC(struct shown_file) files;
    struct map links;
};

/* NULL if it is not known. `path` is one of the run's texts, or NULL. */
const char *sources_line(struct sources *sources, const char *path, uint32_t line);
void sources_free(struct sources *sources);
