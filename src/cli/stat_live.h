/* Prints the timeline of sonde stat while the program runs, from the recording as it grows. */
#pragma once

#include "cli/stat_tables.h"

struct stat_live;

/* Borrows its arguments. NULL if there is no thread for it; the lines then wait for the end. */
struct stat_live *stat_live_start(const char *folder, const struct stat_layout *layout, FILE *out);
/* Frees it, and gives how far it got. */
struct timeline_place stat_live_stop(struct stat_live *live);
