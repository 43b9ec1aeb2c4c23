/* What sonde run prints about its flags, its presets and the settings in force. */
#pragma once

#include "cli/run_flags.h"
#include "settings/preset.h"

int run_help_print(const struct run_request *request, const struct settings *settings);
int run_help_list_presets(bool is_rocprof);
int run_help_explain(const char *name, bool is_rocprof);
int run_help_export(const struct settings *settings, const struct preset *preset, const char *path);
/* On stderr, as far as VERBOSE asks: the preset, the settings, and a warning for each that is not
 * met. */
void run_help_announce(const struct settings *settings, const struct preset *preset);
