/* A run as a SQLite database in rocprofiler-sdk's rocpd schema, version 3. */
#pragma once

#include "analysis/replay.h"

/* The file appears under `path` only once it is whole. */
int export_rocpd(struct run *run, const struct selection *selection, const char *path);
