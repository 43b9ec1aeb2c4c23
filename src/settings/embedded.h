/* The defaults that a rewritten program carries: a text of NAME=VALUE lines. */
#pragma once

#include "settings/path_keys.h"

/*
 * Allocates that text. `assignments` are NAME=VALUE, and win over the config files. `flagged` wins
 * over both, with what flags have set in it for the run.
 */
int embedded_compose(char **text, const text_vec *config_files, const text_vec *assignments,
                     const struct settings *flagged, const struct path_facts *facts);
/* After all other sources, which are stronger. A name that is no setting goes to the environment.
 */
int embedded_apply(struct settings *settings, const char *text, const char *program);
/* Allocates a list of the names in the text that this run has no value for; NULL if there is none.
 */
char *embedded_list_unused(const struct settings *settings, const char *text);
