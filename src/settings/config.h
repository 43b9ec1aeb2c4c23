/* Config files, as text, JSON or XML, and the environment. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "settings/settings.h"

int config_read_environment(struct settings *settings);
/* Those that CONFIG_FILE names, or else the defaults in the home folder. Later ones win. */
int config_read_files(struct settings *settings);

/* Every setting with its value, in a form that reads back. `format` is txt, json or xml. */
void config_write(const struct settings *settings, const char *format, bool with_help, FILE *out);
/* The "settings" object of the JSON form. */
json_t *config_as_json(const struct settings *settings);
