/* The Perfetto trace of sonde export. */
#pragma once

#include <stdio.h>

#include "analysis/replay.h"

/* Keeps to PERFETTO_EVENT_LIMIT, unless a window of time is selected. Says on stderr if it had to.
 */
int trace_export(struct run *run, const struct selection *selection, FILE *out);
