/* What follows a run: the chosen outputs, and the summary on stderr. */
#pragma once

#include "settings/settings.h"

/* Before the program starts: fails if the outputs that are asked for could not be made. */
int run_outputs_check(const struct settings *settings, char *const program[]);
/* `folder` is the one that holds the recording. */
int run_outputs_write(const struct settings *settings, const char *folder);
