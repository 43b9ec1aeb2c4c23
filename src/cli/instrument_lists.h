/* The lists of available, instrumented, excluded, overlapping and covered functions. */
#pragma once

#include "binary/patch/choice.h"
#include "cli/instrument_flags.h"

typedef VEC(struct planned_module *) planned_modules;

struct listing {
    const struct instrument_request *request;
    struct choice *choice;
    const planned_modules *modules;
};

/* Those that --print-available and its kin ask for, on standard output. */
void instrument_lists_print(const struct listing *listing);
/* Adds the allocated path of each file to `written`. */
int instrument_lists_write(const struct listing *listing, const char *folder, text_vec *written);
