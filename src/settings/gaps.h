/* What the settings ask for that Sonde lacks. */
#pragma once

#include "settings/settings.h"

struct gap {
    const char *what;
    text_vec askers; /* each a setting's name, with =CHOICE if its other choices work */
};

typedef VEC(struct gap) gap_vec;

gap_vec gaps_find(const struct settings *settings);
void gaps_free(gap_vec *gaps);
