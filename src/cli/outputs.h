/* Writes a run to a file, in a format given by name. */
#pragma once

#include "analysis/profile.h"

/* A NULL `path` means standard output. `profile` must be built, with the selection, if needed. */
int outputs_write(struct run *run, const struct profile *profile, const struct selection *selection,
                  const char *name, const char *path);
bool outputs_needs_profile(const char *format);
/* Builds no more of it than the format shows. */
void outputs_build_profile(struct profile *profile, struct run *run,
                           const struct selection *selection, const char *format);
