/* From what the user gave to what a run does. */
#pragma once

#include "settings/preset.h"

/* Adds the environment, the preset, if one is named, and the config files to what flags have set.
 */
int settings_gather(struct settings *settings, const char *preset_name, struct preset *preset);
/* Works out the settings that others imply, and refuses those that contradict each other. */
int settings_resolve(struct settings *settings, bool samples_by_default);
