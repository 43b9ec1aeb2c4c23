/* Command-line options: one table describes them, parses them and prints their help. */
#pragma once

#include "base/common.h"

struct option {
    const char *flags;      /* separated by spaces; NULL if it has none */
    const char *value_name; /* NULL for a switch, which may be given a boolean */
    const char *help;
};

struct parser {
    const char *command; /* "sonde run" */
    const struct option *options;
    size_t option_count;
    char **words;
    /* What options_next found. */
    size_t index;
    const char *value;
    char flag[64];
};

enum parsed { PARSED_END, PARSED_OPTION, PARSED_WORD, PARSED_REST, PARSED_HELP };

/*
 * Gives what came next, or a negative errno. PARSED_WORD and PARSED_REST, which follows `--`, leave
 * `words` at the word.
 */
int options_next(struct parser *parser);
void options_print(const struct option *option, const char *fallback);

/* " (did you mean X?)" if one of the choices, which spaces separate, is close; otherwise "". */
const char *options_suggest(const char *wrong, const char *choices);
