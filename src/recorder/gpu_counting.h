/*
 * The recorder's side of GPU hardware counters. A child, the counting process, loads the vendors'
 * libraries and sends what it counts, so that their crash or hang costs only the counters.
 */
#pragma once

#include "devices/counting_search.h"
#include "settings/settings.h"

struct session;
struct welcome;

/* Where the settings say to look, for counting_find. */
struct counting_search gpu_counting_search(const struct settings *settings);

/*
 * Waits until every GPU counts. Call it before there are threads. It fails only with
 * GPU_COUNTERS_REQUIRED; otherwise what goes wrong becomes a note.
 */
int gpu_counting_start(struct session *session);
/* Writes what the start has learned, once there is a recording. */
void gpu_counting_define(struct session *session);
/* Adds what the user should hear before the program starts. */
void gpu_counting_warn(const struct session *session, struct welcome *welcome);
/* Notes a GPU that a program uses and the counting process cannot see. */
void gpu_counting_see_use(struct session *session, uint64_t pci);
/* Writes the spans that have come. */
void gpu_counting_drain(struct session *session);
/* Takes the last spans and ends the counting process. False if it must be called again. */
bool gpu_counting_finish(struct session *session, uint64_t patience_ns);
