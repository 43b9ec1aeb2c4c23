/* The GPUs' part of the JSON report. */
#pragma once

#include <jansson.h>

#include "analysis/profile.h"

json_t *json_of_gpus(const struct profile *profile);
