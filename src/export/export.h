/* The formats that a run can be written in. Each writer leaves write errors on the stream. */
#pragma once

#include <stdio.h>

#include "analysis/profile.h"

void export_pftrace(struct run *run, const struct selection *selection, FILE *out);
void export_folded(const struct profile *profile, FILE *out);
void export_json(const struct profile *profile, FILE *out);
void export_text(const struct profile *profile, FILE *out);
/* One screen. `files` are the names of what was written in `folder`. */
void export_summary(const struct profile *profile, const char *folder, const text_vec *files,
                    FILE *out);
