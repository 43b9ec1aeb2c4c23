/* The hardware counters of GPUs, in the JSON report. */
#pragma once

#include <jansson.h>

#include "analysis/profile.h"

json_t *json_of_kernel_counters(const struct work_total *kernel);
json_t *json_of_counter_sets(const struct profile *profile);
