/* Counts the progress points of a causal run, in shared memory. Safe in signal handlers. */
#pragma once

#include "runtime/process.h"

/* Whether points are counted in place of being recorded one by one. */
static inline bool progress_is_counted(void)
{
    return process_is_followed() && recorder.settings.counts_progress;
}

/* `sonde_progress`: a visit if they are, or else an event. */
void progress_mark(const char *text);

/* The rest are for when they are. This is NULL, and the user is told, if there is no room. */
struct wire_point *progress_point(const char *text, enum wire_point_kind kind);
void progress_visit(const char *text);
void progress_arrive(const char *text);
void progress_depart(const char *text);
