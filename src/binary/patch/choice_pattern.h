/* A user's regular expression, matched against the names of functions. */
#pragma once

#include <regex.h>

#include "base/vec.h"

/* A zeroed one matches nothing. */
struct pattern {
    char *text; /* NULL if none was given */
    regex_t regex;
    text_vec
        clues; /* each symbol whose name matches holds one of these; none if that is not sure */
    bool has_matched;
};

/* The text has been checked. An empty one leaves the pattern unset. */
void pattern_compile(struct pattern *pattern, const char *text);
void pattern_free(struct pattern *pattern);
/* `name` may be NULL. */
bool pattern_matches(struct pattern *pattern, const char *name);
/* By the symbol's name, with parameters or without. Most symbols need no demangling. */
bool pattern_matches_symbol(struct pattern *pattern, const char *symbol);
/*
 * For a function with no symbol. Its `module+0xSTART`, which may be NULL for any, counts only if
 * the pattern has a 0x: "add" does not mean the function at 0x1add0. "." still takes them all.
 */
bool pattern_matches_unnamed(struct pattern *pattern, const char *name);
