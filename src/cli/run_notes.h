/* What sonde run says about its settings before the program starts. */
#pragma once

#include "settings/preset.h"

/* As much as VERBOSE asks for, on standard error. */
void run_notes_print(const struct settings *settings, const struct preset *preset);
