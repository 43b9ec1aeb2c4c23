/* The flags of sonde python. Those of sonde run work too, where these do not hide them. */
#pragma once

#include "cli/run_flags.h"

struct python_request {
    struct run_request run; /* its program is what would follow `python` */
    char **words;           /* all that were parsed */
    const char *interpreter, *setup;
    text_vec interpreter_flags;
    text_vec options; /* NAME=VALUE, by the names in python/sonde/_rules.py; owned */
};

int python_flags_parse(char **words, struct settings *settings, struct python_request *request);
void python_flags_print_help(const struct python_request *request);
