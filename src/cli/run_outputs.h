/* What follows a run: the chosen outputs, and the summary on stderr. */
#pragma once

#include "settings/settings.h"

/* `folder` is the one that holds the recording. */
int run_outputs_write(const struct settings *settings, const char *folder);
