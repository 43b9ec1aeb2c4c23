/* From what the user gave to what a run does. */
#pragma once

#include "settings/path_keys.h"
#include "settings/preset.h"

/* Adds the environment, the preset, if one is named, and the config files to what flags have set.
 */
int settings_gather(struct settings *settings, const char *preset_name, struct preset *preset);
/* The same, with the facts that fill in the keys in the names of config files. */
int settings_gather_for(struct settings *settings, const struct path_facts *facts,
                        const char *preset_name, struct preset *preset);
/* Works out the settings that others imply, and refuses those that contradict each other. */
int settings_resolve(struct settings *settings, bool samples_by_default);
