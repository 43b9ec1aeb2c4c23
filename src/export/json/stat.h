/* The JSON of sonde stat. */
#pragma once

#include "analysis/counter_regions.h"

/* With a step that is not 0, it has a timeline too. */
void export_stat_json(const struct counter_regions *counted, uint64_t step_ns, FILE *out);
