/* The values of the causal settings that have a syntax of their own. */
#pragma once

#include "settings/settings.h"

/* Between the regular expressions of one scope or exclusion. */
#define CAUSAL_REGEX_SEPARATORS "\t;\"'"

/* Appends the percents of a list such as 0,20-50,60-100:20. A failure says what to give. */
int causal_parse_speedups(const char *text, id_vec *percents);
/* Checks the regular expressions of a scope or an exclusion. */
int causal_check(const struct settings *settings, enum setting_id id);
/* Checks the scopes and the speed-ups, and turns on and off what experiments need. */
int causal_resolve(struct settings *settings);
