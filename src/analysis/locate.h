/* Finds the recordings that a place names. */
#pragma once

#include "base/vec.h"
#include "format/reader.h"

text_vec locate_recordings_in(const char *folder);
/* A recording's node record, without its text. All zero if there is none. */
struct record locate_node_of(const char *recording);
/* When a recording began, in real-time nanoseconds. */
uint64_t locate_start_of(const char *recording);

/* Every run at or below a place, at any depth and each once. Fails if there is none. */
int locate_runs(const char *place, text_vec *runs);
/* `place` is as for run_open. `folder` gets the run's folder. */
int locate_recordings(const char *place, text_vec *recordings, char **folder);
