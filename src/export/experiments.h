/* Causal experiments, as Coz's viewer and rocprof-sys's read them. */
#pragma once

#include <stdio.h>

#include "analysis/run.h"

/* Fails, with the cause and the fix, if there is no experiment to write. */
int export_experiments_check(const struct run *run);
void export_experiments_coz(const struct run *run, FILE *out);
void export_experiments_json(const struct run *run, FILE *out);
