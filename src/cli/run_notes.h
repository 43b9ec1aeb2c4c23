/* What sonde run says about its settings before the program starts. */
#pragma once

#include "settings/preset.h"

/* On standard error: warnings and notes, and from VERBOSE 1 the settings. */
void run_notes_print(const struct settings *settings, const struct preset *preset);
