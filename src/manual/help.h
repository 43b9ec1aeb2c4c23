/* What a command's --help prints, taken apart. The manual is made of it, so the two cannot differ.
 */
#pragma once

#include "base/vec.h"

enum line_kind { LINE_BLANK, LINE_USAGE, LINE_TEXT, LINE_HEADING, LINE_INDENTED, LINE_OPTION };

struct help_line {
    enum line_kind kind;
    char *text;
    /* Only for an option. */
    text_vec flags;
    char *value; /* as printed: " FILE...", "[=HZ]" or "" */
};

struct help {
    char *name;    /* "run", or "rocprof-sys-run" */
    char *summary; /* from the list of commands */
    VEC(struct help_line) lines;
};

typedef VEC(struct help) helps;

/* Runs the words, which end with NULL, and appends what they print. */
int help_read(struct help *help, char *const words[]);
bool help_has_flag(const struct help *help, const char *flag);
/* Whether any line of that kind holds the text. */
bool help_says(const struct help *help, enum line_kind kind, const char *text);
void help_free(struct help *help);
