/* The forms that a setting's value can take. */
#pragma once

#include "settings/settings.h"

struct range {
    long first, last;
};

/* Seconds. With 0 repeats it goes on for ever. */
struct period {
    double delay, duration, repeats;
};

typedef VEC(struct range) ranges;
typedef VEC(struct period) periods;

/* on, true, yes, y, t or a number other than 0, and their opposites, in any case. */
bool value_parse_boolean(const char *text, bool *value);
/* "0,2,4-7", "all" or "none"; an empty text is all. These two append, and say whether it was valid.
 */
bool value_parse_ranges(const char *text, ranges *list);
bool value_parse_periods(const char *text, periods *list);
bool value_is_in_ranges(const ranges *list, long number);

/* Gives the usual spelling, allocated. On failure, the message says what would have been right. */
int value_parse(const struct setting *setting, const char *text, char **usual, double *number);
/* A failure says what to give. */
int value_check_regex(const char *text);
