#include "settings/values.h"

#include <limits.h>
#include <math.h>
#include <regex.h>
#include <string.h>

#include "base/error.h"
#include "base/text.h"

#define LIST_SEPARATORS " ,;\t\r\n"
#define REGEX_MOST_NESTING 64
#define REGEX_MOST_GROWTH 4096

bool value_parse_boolean(const char *text, bool *value)
{
    double number;

    if (text_to_number(text, &number)) {
        *value = number != 0;
        return true;
    }
    *value = text_has_word("on true yes y t", text);
    return *value || text_has_word("off false no n f", text);
}

bool value_parse_ranges(const char *text, ranges *list)
{
    text_vec items = text_split(*text ? text : "all", LIST_SEPARATORS);
    bool is_good = items.count;

    vec_each (item, &items) {
        char *end;
        struct range range = {.first = strtol(*item, &end, 10)};

        range.last =
            end != *item && *end == '-' && end[1] ? strtol(end + 1, &end, 10) : range.first;
        if (!strcasecmp(*item, "all"))
            vec_push(list, (struct range){0, INT_MAX});
        else if (!*end && range.first >= 0 && range.first <= range.last && range.last <= INT_MAX)
            vec_push(list, range);
        else
            is_good &= !strcasecmp(*item, "none");
    }
    text_vec_free(&items);
    return is_good;
}

bool value_is_in_ranges(const ranges *list, long number)
{
    vec_each (range, list)
        if (number >= range->first && number <= range->last)
            return true;
    return false;
}

static bool is_clock(const char *name)
{
    return text_has_word(
        "realtime realtime_coarse monotonic monotonic_raw monotonic_coarse boottime "
        "cputime process_cputime_id",
        name + (strncasecmp(name, "clock_", 6) ? 0 : 6));
}

bool value_parse_periods(const char *text, periods *list)
{
    text_vec items = text_split(text, LIST_SEPARATORS);
    bool is_good = true, is_on_cpu = strcasestr(text, "cpu");

    vec_each (item, &items) {
        text_vec parts = text_split(*item, ":");
        double numbers[3] = {0, 0, 1};

        is_good &= parts.count >= 2 && parts.count <= 4;
        is_good &= parts.count != 4 || is_clock(parts.items[3]);
        /* All windows run on one clock. */
        is_good &= (strcasestr(*item, "cpu") != NULL) == is_on_cpu;
        for (size_t i = 0; i < MIN(parts.count, ARRAY_SIZE(numbers)); i++)
            is_good &=
                text_to_number(parts.items[i], &numbers[i]) && numbers[i] >= 0 && numbers[i] <= 1e9;
        is_good &= numbers[1] > 0;
        vec_push(list, (struct period){numbers[0], numbers[1], floor(numbers[2])});
        text_vec_free(&parts);
    }
    text_vec_free(&items);
    return is_good;
}

/* Puts the choice's own spelling in place of `*word`. */
static int parse_choice(const struct setting *setting, char **word)
{
    char *both =
        must_format("%s %s", setting->choices, setting->shortcuts ? setting->shortcuts : "");
    text_vec known = text_split(both, " ");
    bool found = false;

    vec_each (choice, &known) {
        size_t size = strcspn(*choice, "=");

        if (!found && strlen(*word) == size && !strncasecmp(*choice, *word, size)) {
            free(*word);
            *word = must_strdup((*choice)[size] ? *choice + size + 1 : *choice);
            found = true;
        }
    }
    text_vec_free(&known);
    free(both);
    if (found)
        return 0;
    if (strlen(*word) < NAME_MAX && *text_suggest(*word, setting->choices))
        return error_set(EINVAL, "a known name in place of %s%s", *word,
                         text_suggest(*word, setting->choices));
    return error_set(EINVAL, "%s of: %s", setting->type == TYPE_LIST ? "any" : "one",
                     setting->choices);
}

static int parse_words(const struct setting *setting, const char *text, char **usual)
{
    text_vec words = text_split(text, LIST_SEPARATORS);
    periods windows = {0};
    ranges numbers = {0};
    int status = 0;

    if (setting->type == TYPE_CHOICE && words.count != 1)
        status = error_set(EINVAL, "one of: %s", setting->choices);
    if (setting->type == TYPE_RANGES && !value_parse_ranges(text, &numbers))
        status = error_set(EINVAL, "all, none, or a list such as 0,2,4-7");
    if (setting->type == TYPE_PERIODS && !value_parse_periods(text, &windows))
        status = error_set(EINVAL, "DELAY:DURATION[:REPEATS[:CLOCK]] in seconds, such as 1:0.5:3, "
                                   "with cputime on all or on none");
    vec_each (word, &words)
        if (!status && setting->choices)
            status = parse_choice(setting, word);
    *usual = status ? NULL : text_join(&words, ",");
    text_vec_free(&words);
    vec_free(&windows);
    vec_free(&numbers);
    return status;
}

/* How many copies of its subject regcomp makes for the repeat at `at`; 0 if there is none. */
static size_t copies_for(const char *at)
{
    char *end;

    if (*at != '{')
        return *at == '+' ? 2 : *at == '*' || *at == '?';

    size_t least = strtoul(at + 1, &end, 10), most = *end == ',' ? strtoul(end + 1, NULL, 10) : 0;
    return MIN(MAX(least, most), REGEX_MOST_GROWTH) + 1;
}

/* The last character of the atom at `at`. */
static const char *end_of_atom(const char *at)
{
    const char *end = NULL;

    if (*at == '[')
        for (end = at + 1 + (at[1] == '^'), end += *end == ']'; *end && *end != ']'; end++)
            if (end[0] == '[' && end[1] == ':' && strchr(end, ']'))
                end = strchr(end, ']');
    if (*at == '{')
        end = strchr(at, '}');
    return end && *end ? end : at + (*at == '\\' && at[1]);
}

/* regcomp recurses into brackets and spells repeats out, with no limit on its stack or memory. */
static int check_regex_size(const char *text)
{
    size_t starts[REGEX_MOST_NESTING], depth = 0, size = 0, last = 0, growth = 0;

    for (const char *at = text; *at; at = end_of_atom(at) + 1) {
        size_t copies = copies_for(at);

        if (*at == '(' && depth == REGEX_MOST_NESTING)
            return error_set(E2BIG, "a regular expression that is nested at most %d deep",
                             REGEX_MOST_NESTING);
        if (*at == '(')
            starts[depth++] = size;
        if (copies) {
            size_t more = last * (copies - 1) + 1;

            growth += more;
            size += more;
            last += more;
        } else {
            size++;
            last = *at == ')' && depth ? size - starts[--depth] : 1;
        }
        if (growth > REGEX_MOST_GROWTH)
            return error_set(E2BIG, "a regular expression whose repeats add at most %d characters",
                             REGEX_MOST_GROWTH);
    }
    return 0;
}

int value_check_regex(const char *text)
{
    regex_t regex;
    char reason[100];

    if (check_regex_size(text))
        return -E2BIG;

    int code = regcomp(&regex, text, REG_EXTENDED | REG_NOSUB);

    if (!code) {
        regfree(&regex);
        return 0;
    }
    regerror(code, &regex, reason, sizeof(reason));
    return error_set(EINVAL, "a regular expression as for grep -E (%s)", reason);
}

int value_parse(const struct setting *setting, const char *text, char **usual, double *number)
{
    bool flag, whole = setting->type == TYPE_INTEGER;

    *number = 0;
    switch (setting->type) {
    case TYPE_BOOLEAN:
        if (!value_parse_boolean(text, &flag))
            return error_set(EINVAL, "true or false");
        *number = flag;
        *usual = must_strdup(flag ? "true" : "false");
        return 0;
    case TYPE_INTEGER:
    case TYPE_NUMBER:
        if (!text_to_number(text, number) || *number < setting->least || *number > setting->most ||
            (whole && *number != floor(*number)))
            return error_set(EINVAL, "a %snumber from %.10g to %.10g", whole ? "whole " : "",
                             setting->least, setting->most);
        *usual = must_format(whole ? "%.0f" : "%.15g", *number);
        return 0;
    case TYPE_TEXT:
        if (*setting->fallback && !*text)
            return error_set(EINVAL, "a value that is not empty");
        if (setting->is_regex && *text && value_check_regex(text))
            return -EINVAL;
        *usual = must_strdup(text);
        return 0;
    default:
        return parse_words(setting, text, usual);
    }
}
