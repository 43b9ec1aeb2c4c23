/* rocprof-sys's metadata.json: the machine, the settings, the environment and the files written. */
#pragma once

#include <stdio.h>

#include "analysis/profile.h"
#include "settings/settings.h"

/* The machine and the environment are this process's, so it is written right after the run. */
void export_metadata(const struct profile *profile, const struct settings *settings,
                     const text_vec *files, FILE *out);
