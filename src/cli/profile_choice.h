/* What the settings ask of the profile tables. */
#pragma once

#include "export/timemory/timemory.h"
#include "settings/path_keys.h"

/* The options point into it, so it must stay where it is. */
struct profile_choice {
    struct timemory_options options;
    struct timemory_input earlier;
};

/* Fills in all but where the files go. */
void profile_choice_read(struct profile_choice *choice, const struct settings *settings,
                         const struct path_facts *facts);
void profile_choice_free(struct profile_choice *choice);
