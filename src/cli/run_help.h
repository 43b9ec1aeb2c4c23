/* What sonde run prints about its flags and its presets. */
#pragma once

#include "cli/run_flags.h"
#include "settings/preset.h"

int run_help_print(const struct run_request *request, const struct settings *settings);
int run_help_list_presets(bool is_rocprof);
int run_help_explain(const char *name, bool is_rocprof);
int run_help_export(const struct settings *settings, const struct preset *preset, const char *path);
