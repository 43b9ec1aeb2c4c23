#include "settings/settings.h"

#include <math.h>
#include <string.h>
#include <strings.h>

#include "base/error.h"
#include "base/text.h"

const struct setting settings_table[SETTING_COUNT] = {
#define SETTING(name_, type_, fallback_, flags_, value_name_, topic_, help_, ...) \
    {.name = #name_, \
     .type = TYPE_##type_, \
     .fallback = (fallback_), \
     .flags = (flags_), \
     .value_name = (value_name_), \
     .topic = (topic_), \
     .help = (help_), \
     __VA_ARGS__},
#include "settings/table.def"
#undef SETTING
};

static int index_among(const char *words, const char *wanted)
{
    text_vec list = text_split(words, " ");
    int index = -1;

    vec_each (word, &list)
        if (!strcasecmp(*word, wanted))
            index = (int)(word - list.items);
    text_vec_free(&list);
    return index;
}

bool settings_parse_boolean(const char *text, bool *value)
{
    double number;

    if (text_to_number(text, &number)) {
        *value = number != 0;
        return true;
    }
    *value = index_among("on true yes y t", text) >= 0;
    return *value || index_among("off false no n f", text) >= 0;
}

static int parse_list(const struct setting *setting, const char *text, double *number)
{
    text_vec items = text_split(text, " ,;\t");
    unsigned bits = 0;
    int index = -1;

    vec_each (item, &items) {
        index = index_among(setting->choices, *item);
        if (index < 0)
            break;
        bits |= 1U << index;
    }
    text_vec_free(&items);
    *number = bits;
    return index < 0 ? error_set(EINVAL, "one or more of: %s", setting->choices) : 0;
}

/* On failure, the message says what would have been right. */
static int parse(const struct setting *setting, const char *text, double *number)
{
    bool flag, whole = setting->type == TYPE_INTEGER;

    switch (setting->type) {
    case TYPE_BOOLEAN:
        if (!settings_parse_boolean(text, &flag))
            return error_set(EINVAL, "true or false");
        *number = flag;
        return 0;
    case TYPE_INTEGER:
    case TYPE_NUMBER:
        if (!text_to_number(text, number) || *number < setting->least || *number > setting->most ||
            (whole && *number != floor(*number)))
            return error_set(EINVAL, "a %snumber from %.10g to %.10g", whole ? "whole " : "",
                             setting->least, setting->most);
        return 0;
    case TYPE_LIST:
        return parse_list(setting, text, number);
    default:
        return *setting->fallback && !*text ? error_set(EINVAL, "a value that is not empty") : 0;
    }
}

int settings_set(struct settings *settings, enum setting_id id, const char *text,
                 const char *origin)
{
    struct setting_value *value = &settings->values[id];
    double number = 0;

    if (parse(&settings_table[id], text, &number))
        return error_set(EINVAL, "%s cannot be '%s'; give %s", origin ? origin : "a default", text,
                         error_message());
    free(value->text);
    free(value->origin);
    *value = (struct setting_value){must_strdup(text), number, origin ? must_strdup(origin) : NULL};
    return 0;
}

void settings_init(struct settings *settings)
{
    *settings = (struct settings){0};
    for (enum setting_id id = 0; id < SETTING_COUNT; id++)
        settings_set(settings, id, settings_table[id].fallback, NULL);
}

void settings_free(struct settings *settings)
{
    for (enum setting_id id = 0; id < SETTING_COUNT; id++) {
        free(settings->values[id].text);
        free(settings->values[id].origin);
    }
}

int settings_read_environment(struct settings *settings)
{
    static const char *const prefixes[] = {"SONDE_", "ROCPROFSYS_"};
    int status = 0;

    for (enum setting_id id = 0; id < SETTING_COUNT; id++) {
        for (size_t i = 0; !status && !settings->values[id].origin && i < ARRAY_SIZE(prefixes);
             i++) {
            char *variable = must_format("%s%s", prefixes[i], settings_table[id].name);
            const char *text = getenv(variable);

            if (text && *text)
                status = settings_set(settings, id, text, variable);
            free(variable);
        }
    }
    return status;
}

bool setting_lists(const struct settings *settings, enum setting_id id, const char *choice)
{
    int index = index_among(settings_table[id].choices, choice);

    return index >= 0 && ((unsigned)settings->values[id].number >> index & 1);
}
