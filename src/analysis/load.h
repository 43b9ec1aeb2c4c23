/* Reads one recording's definitions into a run's tables. */
#pragma once

#include "analysis/run.h"

/* Launches are left with their times in ticks. */
void load_part(struct run *run, struct part *part);
