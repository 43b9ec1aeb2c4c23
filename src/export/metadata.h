/* rocprof-sys's metadata.json and functions.json. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "analysis/profile.h"
#include "settings/settings.h"

/* The machine, the settings and the environment of this process, with secrets masked. */
json_t *metadata_of_launcher(const struct settings *settings);
/* Completes that, which is NULL if the launcher left none, and writes it. `launch` may be NULL. */
void export_metadata(const struct run *run, const struct launch *launch, json_t *launcher,
                     const text_vec *files, FILE *out);
/* The name of each executable, region and sampled function, with its hash in the profiles. */
void export_functions(const struct profile *profile, FILE *out);
