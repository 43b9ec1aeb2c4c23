/* Turns the settings for parallel runtimes into what the plug-ins read. */
#pragma once

#include "format/wire_parallel.h"
#include "settings/settings.h"

int parallel_choice_resolve(const struct settings *settings, struct wire_parallel *parallel);
