/* The critical path in the JSON report. */
#pragma once

#include <jansson.h>

#include "analysis/profile.h"

/* null if it is not known. */
json_t *json_of_critical_path(const struct profile *profile);
