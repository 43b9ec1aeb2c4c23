/* What a run does differently when its command is Python's. */
#pragma once

#include "settings/preset.h"

/* The preset for training jobs samples Python, whose frames nothing else in it would show. */
void run_python_adapt_preset(struct settings *settings, const struct preset *preset,
                             char **program);
