#include "base/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/bytes.h"

/* The length of the well-formed character at `at`, or 0. */
static size_t decode_utf8(const unsigned char *at, uint32_t *code)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    size_t size = *at < 0x80 ? 1 : *at < 0xc0 ? 0 : *at < 0xe0 ? 2 : *at < 0xf0 ? 3 : 4;

    *code = size == 1 ? *at : *at & (0xffU >> (size + 1));
    for (size_t i = 1; i < size; i++) {
        if ((at[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (at[i] & 0x3f);
    }
    bool is_surrogate = *code >= 0xd800 && *code <= 0xdfff;
    return *at >= 0xf8 || *code < smallest[size] || *code > 0x10ffff || is_surrogate ? 0 : size;
}

static bool is_control(uint32_t code)
{
    bool reorders_text = code == 0x61c || code == 0x200e || code == 0x200f ||
                         (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);

    return code < 0x20 || (code >= 0x7f && code < 0xa0) || reorders_text;
}

static char *escape(const char *text, bool controls_too)
{
    char *escaped = must_calloc(strlen(text) + 1, 4), *out = escaped;

    while (*text) {
        uint32_t code;
        size_t size = decode_utf8((const unsigned char *)text, &code);

        if (size && !(controls_too && is_control(code))) {
            out = mempcpy(out, text, size);
            text += size;
        } else if (*text == '\n' || *text == '\t') {
            out = stpcpy(out, *text++ == '\n' ? "\\n" : "\\t");
        } else {
            out += sprintf(out, "\\x%02x", (unsigned char)*text++);
        }
    }
    return escaped;
}

char *text_as_utf8(const char *text)
{
    return escape(text, false);
}

char *text_for_terminal(const char *text)
{
    return escape(text, true);
}

void text_shorten(char *text, size_t columns)
{
    char *dots = text;
    size_t seen = 0;

    columns = MAX(columns, 4);
    for (char *at = text; *at; at++) {
        if ((*at & 0xc0) == 0x80)
            continue;
        if (seen == columns - 3)
            dots = at;
        if (++seen > columns) {
            memcpy(dots, "...", 4);
            return;
        }
    }
}

static bool needs_quotes(const char *word)
{
    for (const char *at = word; *at; at++)
        if (!isalnum((unsigned char)*at) && !strchr("_-+=./:,@%", *at))
            return true;
    /* zsh takes =name for the path of a command. */
    return !*word || *word == '=';
}

/* A word that a terminal could not show is written as $'...', where the shell undoes the escapes.
 */
static void add_word(byte_vec *line, const char *word)
{
    char *shown = text_for_terminal(word);
    bool has_escapes = strcmp(shown, word) != 0, quoted = needs_quotes(word);
    byte_vec inside = {0};

    free(shown);
    for (const char *at = word; *at; at++) {
        /* To a shell that does not know $'...', \' would end the quotes. */
        const char *spelling = *at == '\''                  ? has_escapes ? "\\047" : "'\\''"
                               : *at == '\\' && has_escapes ? "\\\\"
                                                            : NULL;

        bytes_add(&inside, spelling ? spelling : at, spelling ? strlen(spelling) : 1);
    }
    bytes_add(&inside, "", 1);
    shown = text_for_terminal((const char *)inside.items);
    bytes_add(line, "$", has_escapes);
    bytes_add(line, "'", quoted);
    bytes_add(line, shown, strlen(shown));
    bytes_add(line, "'", quoted);
    free(shown);
    vec_free(&inside);
}

char *text_of_word(const char *word)
{
    return text_of_command(&(text_vec){(char *[]){(char *)word}, 1, 0});
}

char *text_of_command(const text_vec *words)
{
    byte_vec line = {0};

    vec_each (word, words) {
        bytes_add(&line, " ", word != words->items);
        add_word(&line, *word);
    }
    bytes_add(&line, "", 1);
    return (char *)line.items;
}

text_vec text_split(const char *text, const char *separators)
{
    text_vec parts = {0};

    while (*(text += strspn(text, separators))) {
        size_t size = strcspn(text, separators);

        vec_push(&parts, must_memdup(text, size));
        text += size;
    }
    return parts;
}

size_t text_distance(const char *a, const char *b)
{
    size_t b_size = strlen(b), *row = must_calloc(b_size + 1, sizeof(*row));

    for (size_t j = 0; j <= b_size; j++)
        row[j] = j;
    for (; *a; a++) {
        size_t diagonal = row[0]++;

        for (size_t j = 1; j <= b_size; j++) {
            bool differs = tolower((unsigned char)*a) != tolower((unsigned char)b[j - 1]);
            size_t best = MIN(diagonal + differs, MIN(row[j], row[j - 1]) + 1);

            diagonal = row[j];
            row[j] = best;
        }
    }
    size_t distance = row[b_size];
    free(row);
    return distance;
}

const char *text_suggest(const char *wrong, const char *choices)
{
    static char suggestion[128];
    text_vec words = text_split(choices, " ");
    size_t best = MIN(strlen(wrong) / 3 + 1, 4);

    *suggestion = '\0';
    vec_each (word, &words) {
        size_t distance = text_distance(wrong, *word);

        if (distance < best || (distance == best && !*suggestion && strlen(wrong) > 2)) {
            best = distance;
            snprintf(suggestion, sizeof(suggestion), " (did you mean %s?)", *word);
        }
    }
    text_vec_free(&words);
    return suggestion;
}

char *text_join(const text_vec *parts, const char *separator)
{
    byte_vec joined = {0};

    vec_each (part, parts) {
        bytes_add(&joined, separator, part == parts->items ? 0 : strlen(separator));
        bytes_add(&joined, *part, strlen(*part));
    }
    bytes_add(&joined, "", 1);
    return (char *)joined.items;
}

char *text_replace(const char *text, const char *old, const char *replacement)
{
    byte_vec out = {0};

    for (const char *at; (at = strstr(text, old)); text = at + strlen(old)) {
        bytes_add(&out, text, (size_t)(at - text));
        bytes_add(&out, replacement, strlen(replacement));
    }
    bytes_add(&out, text, strlen(text) + 1);
    return (char *)out.items;
}

int text_word_index(const char *words, const char *word)
{
    for (int index = 0; words && *(words += strspn(words, " ,")); index++) {
        size_t size = strcspn(words, " ,");

        if (size == strlen(word) && !strncasecmp(words, word, size))
            return index;
        words += size;
    }
    return -1;
}

bool text_has_word(const char *words, const char *word)
{
    return text_word_index(words, word) >= 0;
}

void text_put_line(FILE *out, size_t columns, const char *format, va_list args)
{
    char *raw = must_vformat(format, args), *line = text_for_terminal(raw);

    text_shorten(line, columns);
    fprintf(out, "%s\n", line);
    free(raw);
    free(line);
}

void text_print_line(FILE *out, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    text_put_line(out, SIZE_MAX, format, args);
    va_end(args);
}

bool text_starts_with(const char *text, const char *start)
{
    return !strncmp(text, start, strlen(start));
}

bool text_starts_with_any(const char *text, const char *const starts[])
{
    while (*starts && !text_starts_with(text, *starts))
        starts++;
    return *starts;
}

bool text_ends_with(const char *text, const char *end)
{
    size_t size = strlen(text), end_size = strlen(end);

    return size >= end_size && !strcmp(text + size - end_size, end);
}

bool text_to_number(const char *text, double *number)
{
    char *end;

    *number = strtod(text, &end);
    return end != text && !end[strspn(end, " \t\r\n")] && isfinite(*number);
}

/* Three significant digits, in the largest unit that keeps the number at 1 or more. */
static struct short_text scaled(double value, const char *const units[], size_t unit_count)
{
    struct short_text out;
    size_t unit = 0;

    for (; value >= 999.5 && unit + 1 < unit_count; unit++)
        value /= 1000;

    int decimals = unit == 0 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
    snprintf(out.text, sizeof(out.text), "%.*f %s", decimals, value, units[unit]);
    return out;
}

struct short_text text_of_duration(double seconds)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};

    return scaled(seconds * 1e9, units, ARRAY_SIZE(units));
}

struct short_text text_of_size(double bytes)
{
    static const char *const units[] = {"B", "kB", "MB", "GB", "TB"};

    return scaled(bytes, units, ARRAY_SIZE(units));
}

struct short_text text_of_count(uint64_t count)
{
    struct short_text out = {""};
    char digits[24], *at = out.text;
    int size = snprintf(digits, sizeof(digits), "%" PRIu64, count);

    for (int i = 0; i < size; i++) {
        if (i && (size - i) % 3 == 0)
            *at++ = ',';
        *at++ = digits[i];
    }
    return out;
}
