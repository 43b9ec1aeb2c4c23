/* What a run can find out about a program's probes before it starts. */
#pragma once

#include "runtime/executable.h"
#include "settings/settings.h"

/* If the program was rewritten, adds the settings that it carries. */
int run_functions_take_embedded(struct settings *settings, const char *program);
/* Fails if probes are asked for, and it is sure that there will be none. */
int run_functions_check(const struct settings *settings, const char *program,
                        const struct obstacle *obstacle);
