/* What sonde run says about its settings before the program starts. */
#pragma once

#include "recorder/protocol.h"
#include "settings/preset.h"

/* On standard error: warnings and notes, and from VERBOSE 1 the settings. */
void run_notes_print(const struct settings *settings, const struct preset *preset);
/* What the recorder learned as it started. A danger is told even to one who wants quiet. */
void run_notes_print_welcome(const struct welcome *welcome, bool is_quiet);
