/* Config files, as text, JSON or XML, and the environment. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "settings/path_keys.h"

/* These two leave the names that they do not know in `settings->unknown`. */
int config_read_environment(struct settings *settings);
/* Those that CONFIG_FILE names, or else the defaults in the home folder. Later ones win. */
int config_read_files(struct settings *settings, const struct path_facts *facts);

/* Whether a config file that is written has the setting, unless fewer or more are asked for. */
bool config_holds(const struct settings *settings, enum setting_id id);
/* The chosen settings, in a form that reads back. `format` is txt, json or xml. */
void config_write(const struct settings *settings, const bool chosen[SETTING_COUNT],
                  const char *format, bool with_help, FILE *out);
/* The "settings" object of the JSON form. */
json_t *config_as_json(const struct settings *settings);
