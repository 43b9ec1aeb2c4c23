/* Writes a run to a file, in a format given by name. */
#pragma once

#include "analysis/profile.h"
#include "settings/settings.h"

/* A NULL `path` means standard output. */
int outputs_write(struct run *run, const struct selection *selection, const char *format,
                  const char *path);

/* What follows a run: the chosen outputs, in its folder, and the summary on stderr. */
int outputs_finish_run(const struct settings *settings, const char *folder);
