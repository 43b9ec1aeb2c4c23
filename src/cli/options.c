#include "cli/options.h"

#include <stdio.h>
#include <string.h>

#include "base/bytes.h"
#include "base/error.h"
#include "base/text.h"
#include "settings/settings.h"

#define HELP_COLUMN 32

const char *options_suggest(const char *wrong, const char *choices)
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

static bool has_flag(const struct option *option, const char *flag)
{
    text_vec flags = text_split(option->flags ? option->flags : "", " ");
    bool found = false;

    vec_each (known, &flags)
        found |= !strcmp(*known, flag);
    text_vec_free(&flags);
    return found;
}

static int refuse_flag(const struct parser *parser)
{
    byte_vec all = {0};

    for (size_t i = 0; i < parser->option_count; i++) {
        const char *flags = parser->options[i].flags;

        bytes_add(&all, flags, flags ? strlen(flags) : 0);
        bytes_add(&all, " ", 1);
    }
    bytes_add(&all, "--help", sizeof("--help"));

    int status = error_set(EINVAL, "unknown option %s%s; see %s --help", parser->flag,
                           options_suggest(parser->flag, (char *)all.items), parser->command);
    vec_free(&all);
    return status;
}

/* In `--sample true -- app` the word is a value; in `--sample true` it is the program. */
static bool next_word_is_boolean(char **words)
{
    bool ignored;

    if (!*words || !settings_parse_boolean(*words, &ignored))
        return false;
    while (*words && strcmp(*words, "--") != 0)
        words++;
    return *words;
}

/* A negative number is a value, and so is a lone dash. */
static bool is_flag(const char *word)
{
    double number;

    return word[0] == '-' && word[1] && !text_to_number(word, &number);
}

int options_next(struct parser *parser)
{
    const char *word = *parser->words;

    if (!word)
        return PARSED_END;
    if (word[0] != '-' || !word[1])
        return PARSED_WORD;
    parser->words++;
    if (!strcmp(word, "--"))
        return PARSED_REST;
    if (!strcmp(word, "-h") || !strcmp(word, "-?") || !strcmp(word, "--help"))
        return PARSED_HELP;

    const char *equals = strchrnul(word, '=');
    snprintf(parser->flag, sizeof(parser->flag), "%.*s", (int)(equals - word), word);
    for (parser->index = 0; parser->index < parser->option_count; parser->index++)
        if (has_flag(&parser->options[parser->index], parser->flag))
            break;
    if (parser->index == parser->option_count)
        return refuse_flag(parser);

    const char *value_name = parser->options[parser->index].value_name, *next = *parser->words;
    if (*equals)
        parser->value = equals + 1;
    else if (!value_name)
        parser->value = next_word_is_boolean(parser->words) ? *parser->words++ : "true";
    else if (next && !is_flag(next))
        parser->value = *parser->words++;
    else
        return error_set(EINVAL, "%s needs a value, as in %s %s", parser->flag, parser->flag,
                         value_name);
    return PARSED_OPTION;
}

void options_print(const struct option *option, const char *fallback)
{
    int column = printf("  ");

    for (const char *at = option->flags; *at; at++)
        column += printf(*at == ' ' ? ", " : "%c", *at);
    column += option->value_name ? printf(" %s", option->value_name) : printf("[=BOOL]");
    if (column >= HELP_COLUMN - 1)
        column = putchar('\n') * 0;
    printf("%*s%s", HELP_COLUMN - column, "", option->help);
    if (fallback && *fallback)
        printf(" [%s]", fallback);
    putchar('\n');
}
