/* Text for people. Functions that give a `char *` allocate it. */
#pragma once

#include <stdio.h>

#include "base/vec.h"

/* Valid UTF-8: each bad byte becomes \xNN. */
char *text_as_utf8(const char *text);
/* One harmless line: control characters and bad bytes become escapes. */
char *text_for_terminal(const char *text);
/* Cuts valid UTF-8 in place to at most `columns` characters, the last three being dots. */
void text_shorten(char *text, size_t columns);
/* Words joined as a shell would need them typed. */
char *text_of_command(const text_vec *words);
char *text_of_word(const char *word);
/* The non-empty parts between any of the separators. */
text_vec text_split(const char *text, const char *separators);
/* How many letters must be added, dropped or changed to turn one into the other, case aside. */
size_t text_distance(const char *a, const char *b);
/* " (did you mean X?)" if one of the choices, which spaces separate, is close; otherwise "". */
const char *text_suggest(const char *wrong, const char *choices);
char *text_join(const text_vec *parts, const char *separator);
/* Every `old`, which is not empty. */
char *text_replace(const char *text, const char *old, const char *replacement);
/* In any case. Spaces or commas separate the words, which may be NULL. */
bool text_has_word(const char *words, const char *word);
/* The same, but it gives the word's place among them, or -1. */
int text_word_index(const char *words, const char *word);
/* Writes one line, of at most `columns`, in which no text can do harm. */
PRINTF_LIKE(3, 0) void text_put_line(FILE *out, size_t columns, const char *format, va_list args);
/* The same, of any length. */
PRINTF_LIKE(2, 3) void text_print_line(FILE *out, const char *format, ...);
bool text_starts_with(const char *text, const char *start);
/* `starts` ends with NULL. */
bool text_starts_with_any(const char *text, const char *const starts[]);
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
