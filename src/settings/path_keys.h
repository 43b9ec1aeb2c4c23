/* Keys such as %tag% and %rank% in the names of output files and folders. */
#pragma once

#include <time.h>

#include "settings/settings.h"

struct path_facts {
    const text_vec *command;
    int pid, rank; /* the rank is -1 if there is none */
    time_t launch_time;
};

/* Allocates the text with its keys filled in. What is not a key stays as it is. */
char *path_keys_expand(const char *text, const struct settings *settings,
                       const struct path_facts *facts);

/* Refuses a misspelt key in the path of an output, which would pass for a short key and a text. */
int path_keys_check(const struct settings *settings);

/* Every key, and what it stands for. Ends with a NULL name. */
extern const struct path_key {
    const char *name, *help;
} path_keys[];
