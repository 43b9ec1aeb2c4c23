/* Command-line options: one table describes them, parses them and prints their help. */
#pragma once

#include "base/vec.h"

struct option {
    const char *flags;      /* separated by spaces */
    const char *value_name; /* NULL for a switch, which may be given a boolean */
    const char *help;
    bool is_optional; /* its value may be left out */
    unsigned extra;   /* how many more words may follow the first value */
};

#define OPTION_ANY_NUMBER 1000

struct parser {
    const char *command; /* "sonde run" */
    const struct option *options;
    size_t option_count;
    char **words;
    /* Then a word that may be a value is one only if `--` comes later, since it may be the program.
     */
    bool takes_program;
    /* What options_next found. A bare switch has the value "true". */
    size_t index;
    const char *value; /* the first, or NULL */
    text_vec values;   /* not owned */
    char flag[64];
    const char *cluster; /* the letters of -abc that are still to come */
};

enum parsed { PARSED_END, PARSED_OPTION, PARSED_WORD, PARSED_REST, PARSED_HELP };

/*
 * Gives what came next, or a negative errno. PARSED_WORD and PARSED_REST, which follows `--`, leave
 * `words` at the word. With PARSED_HELP, the value is the topic. Free `values` with vec_free.
 */
int options_next(struct parser *parser);
void options_print(const struct option *option, const char *remark);

/* Each of these reads the value that was just found, or refuses it in the flag's name. */
int options_take_boolean(const struct parser *parser, bool *is_on);
/* From 1. A larger one than `most` becomes that, and so does "all" if it is allowed. */
int options_take_count(const struct parser *parser, bool allows_all, size_t most, size_t *count);
int options_take_percent(const struct parser *parser, double most, double *percent);
/* Gives the name's index among the `formats`, which spaces separate, or a negative errno. */
int options_find_format(const char *command, const char *name, const char *formats);
