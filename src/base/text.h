/* Text for people. Functions that give a `char *` allocate it. */
#pragma once

#include "base/vec.h"

/* Valid UTF-8: each bad byte becomes \xNN. */
char *text_as_utf8(const char *text);
/* One harmless line: control characters and bad bytes become escapes. */
char *text_for_terminal(const char *text);
/* Cuts valid UTF-8 in place to at most `columns` characters, the last three being dots. */
void text_shorten(char *text, size_t columns);
/* Words joined as a shell would need them typed. */
char *text_of_command(const text_vec *words);
/* The non-empty parts between any of the separators. */
text_vec text_split(const char *text, const char *separators);
/* How many letters must be added, dropped or changed to turn one into the other, case aside. */
size_t text_distance(const char *a, const char *b);
bool text_starts_with(const char *text, const char *start);
bool text_ends_with(const char *text, const char *end);
/* The whole text as a finite number. */
bool text_to_number(const char *text, double *number);

/* Returned by value, so that several can stand in one printf. */
struct short_text {
    char text[32];
};

struct short_text text_of_duration(double seconds);
struct short_text text_of_size(double bytes);
/* With thousands separators. */
struct short_text text_of_count(uint64_t count);

static inline const char *plural(uint64_t count, const char *one, const char *many)
{
    return count == 1 ? one : many;
}
