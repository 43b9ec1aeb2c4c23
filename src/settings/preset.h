/* Presets: JSON files that set many settings at once. */
#pragma once

#include <jansson.h>

#include "settings/settings.h"

/* The texts of a preset's "metadata", or "". */
struct preset {
    char *path, *name, *description, *use_case, *category;
};

/* The path of each preset in the preset folders; of two with one name, the first. */
text_vec preset_find_all(void);
/* `name` is a path if it has a slash or ends in .json. */
int preset_load(struct settings *settings, const char *name, struct preset *preset);
void preset_free(struct preset *preset);

/* What has been set, as a preset. `preset` may be zeroed. */
json_t *preset_export(const struct settings *settings, const struct preset *preset);
json_t *preset_schema(void);

/* Sections that have an "enabled" but no setting for it. With false, the section is passed over. */
#define PRESET_GATES "hardware_counters domains.parallel"
/* The section for settings that have no place of their own. */
#define PRESET_OTHERS "settings"
