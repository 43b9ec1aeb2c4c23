/*
 * Which runs add up. A causal run continues the earlier ones beside it that have its CAUSAL_FILE
 * and its program, back to the last reset, except those of another build.
 */
#pragma once

#include "analysis/run.h"

/* Adds their experiments to the run's, and a note on those left out. A single file stands alone. */
void causal_series_gather(struct run *run);
