#include "binary/patch/choice_pattern.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "binary/demangle.h"

/* What a demangled name can hold that its symbol does not. */
static const char demanglers_words[] =
    "std allocator basic_string char_traits basic_istream basic_ostream basic_iostream operator "
    "void bool unsigned signed short long int __int128 __float128 _Float16 _Float32 _Float64 "
    "_Float128 bfloat16_t half double decimal32 decimal64 decimal128 wchar_t char8_t char16_t "
    "char32_t const volatile restrict _Complex _Imaginary __vector auto decltype nullptr true "
    "false new delete sizeof alignof co_await noexcept throw transaction_safe static_cast "
    "dynamic_cast const_cast reinterpret_cast lambda unnamed type anonymous namespace abi parm "
    "this default arg literal clone non virtual covariant return thunk to for TLS init wrapper "
    "function hidden alias global constructors destructors keyed closure shim vtable typename "
    "requires template ull";

static bool is_word_letter(char letter)
{
    return isalpha((unsigned char)letter) || letter == '_';
}

/* Passes over an escape, a set in brackets, a count in braces or a group; else over one letter. */
static const char *skip_item(const char *at)
{
    if (*at == '\\')
        return at + 1 + (at[1] != '\0');
    if (*at == '{')
        return strchrnul(at, '}');
    if (*at == '[') {
        at += 1 + (at[1] == '^');
        at = strchrnul(at + (*at == ']'), ']');
    } else if (*at == '(') {
        for (at++; *at && *at != ')';)
            at = skip_item(at);
    }
    return at + (*at != '\0');
}

/* Allocates the longest word that one alternative needs and only a symbol can supply, or NULL. */
static char *take_clue(const char **cursor)
{
    const char *at = *cursor;
    char *best = NULL;

    while (*at && *at != '|') {
        size_t size = 0;

        while (is_word_letter(at[size]))
            size++;

        const char *after = at + size + strspn(at + size, "+");
        char *word = must_memdup(at, size - (size && *after && strchr("*?{", *after)));
        if (!strstr(demanglers_words, word) && (!best || strlen(word) > strlen(best))) {
            free(best);
            best = word;
        } else {
            free(word);
        }
        at = size ? at + size : skip_item(at);
    }
    *cursor = at;
    return best;
}

static text_vec clues_of(const char *text)
{
    text_vec clues = {0};

    /* Classes such as [[:alpha:]] nest their brackets. */
    if (strstr(text, "[:") || strstr(text, "[.") || strstr(text, "[="))
        return clues;
    for (const char *at = text;; at++) {
        char *clue = take_clue(&at);

        if (clue)
            vec_push(&clues, clue);
        else
            text_vec_free(&clues);
        if (!clue || !*at)
            return clues;
    }
}

void pattern_compile(struct pattern *pattern, const char *text)
{
    *pattern = (struct pattern){0};
    if (!*text)
        return;
    if (regcomp(&pattern->regex, text, REG_EXTENDED | REG_NOSUB))
        out_of_memory();
    pattern->text = must_strdup(text);
    pattern->clues = clues_of(text);
}

void pattern_free(struct pattern *pattern)
{
    if (pattern->text)
        regfree(&pattern->regex);
    free(pattern->text);
    text_vec_free(&pattern->clues);
}

bool pattern_matches(struct pattern *pattern, const char *name)
{
    bool matches = pattern->text && name && !regexec(&pattern->regex, name, 0, NULL, 0);

    pattern->has_matched |= matches;
    return matches;
}

bool pattern_matches_symbol(struct pattern *pattern, const char *symbol)
{
    /* Rust's newer symbols have a letter for each of its own words, such as usize. */
    bool may_match = pattern->text && (!pattern->clues.count || text_starts_with(symbol, "_R"));

    vec_each (clue, &pattern->clues)
        may_match = may_match || strstr(symbol, *clue);
    if (!may_match)
        return false;

    char *name = demangle(symbol);
    bool matches = pattern_matches(pattern, name);
    if (!matches && strchr(name, '(')) {
        free(name);
        name = demangle_briefly(symbol);
        matches = pattern_matches(pattern, name);
    }
    free(name);
    return matches;
}

bool pattern_matches_unnamed(struct pattern *pattern, const char *name)
{
    if (pattern->text && strstr(pattern->text, "0x"))
        return !name || pattern_matches(pattern, name);
    return pattern_matches(pattern, "?");
}
