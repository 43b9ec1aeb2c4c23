/* The files of sonde counters, under rocprofv3's names, and the summary. */
#pragma once

#include "cli/counters_flags.h"
#include "settings/path_keys.h"

/* Before the program starts: places the recording, and fails if the results could not be made. */
int counters_results_prepare(const struct counters_request *request, struct settings *settings,
                             const struct path_facts *facts);
/* The `write` of a run_ending, whose context is the request. */
int counters_results_write(void *request, const struct settings *settings, const char *folder);
