/* What several JSON documents say of the run as a whole. */
#pragma once

#include <jansson.h>

#include "analysis/profile.h"

/* null if the profile is of the whole run. */
json_t *json_of_filter(const struct profile *profile);
/* What is unavailable, why, and the fix. */
json_t *json_of_notes(const struct run *run);
