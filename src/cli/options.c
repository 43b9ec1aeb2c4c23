#include "cli/options.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "settings/values.h"

#define HELP_COLUMN 34

static bool has_flag(const struct option *option, const char *flag)
{
    size_t size = strlen(flag);

    for (const char *at = option->flags; (at = strstr(at, flag)); at++)
        if ((at == option->flags || at[-1] == ' ') && (!at[size] || at[size] == ' '))
            return true;
    return false;
}

static bool find_flag(struct parser *parser, const char *start, const char *name, size_t size)
{
    snprintf(parser->flag, sizeof(parser->flag), "%s%.*s", start, (int)size, name);
    for (parser->index = 0; parser->index < parser->option_count; parser->index++)
        if (has_flag(&parser->options[parser->index], parser->flag))
            return true;
    return false;
}

static int refuse_flag(const struct parser *parser, const char *word)
{
    char *flag = must_memdup(word, strcspn(word, "="));
    text_vec flags = {0};

    for (size_t i = 0; i < parser->option_count; i++)
        vec_push(&flags, (char *)parser->options[i].flags);
    vec_push(&flags, "--help");

    char *all = text_join(&flags, " ");
    int status = error_set(EINVAL, "unknown option %.80s%s; see %s --help", flag,
                           text_suggest(flag, all), parser->command);
    vec_free(&flags);
    free(all);
    free(flag);
    return status;
}

/* A negative number is a value, and so is a lone dash. */
static bool is_value(const char *word)
{
    double number;

    return word && (word[0] != '-' || !word[1] || text_to_number(word, &number));
}

static bool may_take_next(const struct parser *parser)
{
    char **words = parser->words;
    double number;

    if (!is_value(*words))
        return false;
    if (!parser->takes_program || text_to_number(*words, &number))
        return true;
    while (*words && strcmp(*words, "--") != 0)
        words++;
    return *words;
}

static int take_values(struct parser *parser, const char *attached)
{
    const struct option *option = &parser->options[parser->index];
    bool ignored, is_needed = option->value_name && !option->is_optional;
    bool may_follow = !parser->cluster && !attached;

    if (attached)
        vec_push(&parser->values, (char *)attached);
    else if (!option->value_name)
        vec_push(&parser->values, may_follow && may_take_next(parser) &&
                                          value_parse_boolean(*parser->words, &ignored)
                                      ? *parser->words++
                                      : "true");
    else if (may_follow && (is_needed ? is_value(*parser->words) : may_take_next(parser)))
        vec_push(&parser->values, *parser->words++);
    else if (is_needed)
        return error_set(EINVAL, "%s needs a value, as in %s %s", parser->flag, parser->flag,
                         option->value_name);
    while (may_follow && parser->values.count && parser->values.count <= option->extra &&
           may_take_next(parser))
        vec_push(&parser->values, *parser->words++);
    parser->value = parser->values.count ? parser->values.items[0] : NULL;
    return PARSED_OPTION;
}

static int take_from_cluster(struct parser *parser)
{
    find_flag(parser, "-", parser->cluster++, 1);
    parser->cluster = *parser->cluster ? parser->cluster : NULL;
    return take_values(parser, NULL);
}

static bool is_cluster(struct parser *parser, const char *word)
{
    while (*++word)
        if (!find_flag(parser, "-", word, 1))
            return false;
    return true;
}

int options_next(struct parser *parser)
{
    const char *word = *parser->words;

    parser->values.count = 0;
    if (parser->cluster)
        return take_from_cluster(parser);
    if (!word)
        return PARSED_END;
    if (word[0] != '-' || !word[1])
        return PARSED_WORD;
    parser->words++;
    if (!strcmp(word, "--"))
        return PARSED_REST;

    const char *equals = strchrnul(word, '=');
    if (!strcmp(word, "-h") || !strcmp(word, "-?") || !strcmp(word, "--help") ||
        text_starts_with(word, "--help=")) {
        parser->value = *equals ? equals + 1 : is_value(*parser->words) ? *parser->words++ : NULL;
        return PARSED_HELP;
    }
    if (find_flag(parser, "", word, (size_t)(equals - word)))
        return take_values(parser, *equals ? equals + 1 : NULL);
    if (!is_cluster(parser, word))
        return refuse_flag(parser, word);
    parser->cluster = word + 1;
    return take_from_cluster(parser);
}

void options_print(const struct option *option, const char *remark)
{
    int column = printf("  ");

    for (const char *at = option->flags; *at; at++)
        column += printf(*at == ' ' ? ", " : "%c", *at);
    if (option->value_name)
        column += printf(option->is_optional ? "[=%s%s]" : " %s%s", option->value_name,
                         option->extra > 1 ? "..." : "");
    if (column >= HELP_COLUMN - 1)
        column = putchar('\n') * 0;
    printf("%*s%s%s%s\n", HELP_COLUMN - column, "", option->help, remark ? " " : "",
           remark ? remark : "");
}

static int refuse_value(const struct parser *parser, const char *wanted)
{
    return error_set(EINVAL, "%s cannot be '%s'; give %s", parser->flag, parser->value, wanted);
}

int options_take_boolean(const struct parser *parser, bool *is_on)
{
    return value_parse_boolean(parser->value, is_on) ? 0 : refuse_value(parser, "true or false");
}

int options_take_count(const struct parser *parser, bool allows_all, size_t most, size_t *count)
{
    double number = (double)most;

    if (!(allows_all && !strcasecmp(parser->value, "all")) &&
        (!text_to_number(parser->value, &number) || number < 1 || number != floor(number)))
        return refuse_value(parser,
                            allows_all ? "a whole number from 1, or all" : "a whole number from 1");
    *count = (size_t)MIN(number, (double)most);
    return 0;
}

int options_take_percent(const struct parser *parser, double most, double *percent)
{
    const char *text = parser->value;
    char *number = must_memdup(text, strlen(text) - text_ends_with(text, "%"));
    bool is_good = text_to_number(number, percent) && *percent >= 0 && *percent <= most;

    free(number);
    return is_good ? 0 : refuse_value(parser, "a percentage, such as 5");
}

int options_find_format(const char *command, const char *name, const char *formats)
{
    int index = text_word_index(formats, name);

    return index >= 0 ? index
                      : error_set(EINVAL, "%s has no format '%s'%s; give one of: %s", command, name,
                                  text_suggest(name, formats), formats);
}
