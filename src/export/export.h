/* The formats that a run can be written in. Each writer leaves write errors on the stream. */
#pragma once

#include <stdio.h>

#include "analysis/profile.h"

void export_folded(const struct profile *profile, FILE *out);
void export_html(const struct profile *profile, FILE *out);
void export_json(const struct profile *profile, FILE *out);
void export_text(const struct profile *profile, FILE *out);
/* These two need a run that has coverage. */
void export_coverage_text(const struct profile *profile, FILE *out);
void export_coverage_json(const struct profile *profile, FILE *out);
/* The lines such as `code coverage :: 66.67%`, if it has. */
void export_coverage_shares(const struct profile *profile, const char *indent, FILE *out);
/* One screen. `files` are the names of what was written in `folder`. */
void export_summary(const struct profile *profile, const char *folder, const text_vec *files,
                    bool had_budget, FILE *out);
