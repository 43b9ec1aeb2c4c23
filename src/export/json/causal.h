/* The member `causal` of the JSON report. */
#pragma once

#include <jansson.h>

#include "analysis/run.h"

/* Null unless it is a causal run. */
json_t *json_of_causal(const struct run *run);
