#include "settings/settings.h"

#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "settings/values.h"
#include "settings/vocabulary.h"

/* What Linux allows one word of a command, or one variable. */
#define LONGEST_VALUE (128 * KIB)
#define LONGEST_SHOWN 200

const struct setting settings_table[SETTING_COUNT] = {
#define SETTING(name_, type_, fallback_, topic_, help_, ...) \
    {.name = #name_, \
     .type = TYPE_##type_, \
     .fallback = (fallback_), \
     .topic = (topic_), \
     .help = (help_), \
     __VA_ARGS__},
#include "settings/table.def"
#undef SETTING
};

int settings_set(struct settings *settings, enum setting_id id, const char *text,
                 struct origin origin)
{
    struct setting_value *value = &settings->values[id], parsed = {.source = origin.source};

    if (strlen(text) > LONGEST_VALUE)
        return error_set(E2BIG, "%s is longer than %zu KB; shorten it", origin.name,
                         LONGEST_VALUE / KIB);
    if (value_parse(&settings_table[id], text, &parsed.text, &parsed.number))
        return error_set(EINVAL, "%s cannot be '%.*s%s'; give %s", origin.name, LONGEST_SHOWN, text,
                         strlen(text) > LONGEST_SHOWN ? "..." : "", error_message());
    if (origin.source < value->source) {
        free(parsed.text);
        return 0;
    }
    parsed.origin = must_strdup(origin.name);
    free(value->text);
    free(value->origin);
    *value = parsed;
    return 0;
}

void settings_derive(struct settings *settings, enum setting_id id, const char *text)
{
    const struct setting_value *value = &settings->values[id];

    settings_set(settings, id, text, (struct origin){value->source, value->origin});
}

void settings_init(struct settings *settings, bool is_rocprof)
{
    *settings = (struct settings){.is_rocprof = is_rocprof};
    for (enum setting_id id = 0; id < SETTING_COUNT; id++)
        settings_set(settings, id, setting_default(settings, id),
                     (struct origin){FROM_DEFAULT, "default"});
}

void settings_free(struct settings *settings)
{
    for (enum setting_id id = 0; id < SETTING_COUNT; id++) {
        free(settings->values[id].text);
        free(settings->values[id].origin);
    }
    text_vec_free(&settings->unknown);
}

static const char *without_prefix(const char *name)
{
    static const char *const prefixes[] = {"SONDE_", "ROCPROFSYS_"};

    for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
        if (!strncasecmp(name, prefixes[i], strlen(prefixes[i])))
            return name + strlen(prefixes[i]);
    return name;
}

int settings_find(const char *name)
{
    name = without_prefix(name);
    for (enum setting_id id = 0; id < SETTING_COUNT; id++)
        if (!strcasecmp(name, settings_table[id].name) ||
            text_has_word(settings_table[id].old_names, name))
            return (int)id;
    return -ENOENT;
}

static const char *nearest_name(const char *bare)
{
    const char *nearest = "";
    size_t least = SIZE_MAX;
    char start[64];

    snprintf(start, sizeof(start), "%s", bare);
    for (enum setting_id id = 0; id < SETTING_COUNT; id++) {
        size_t distance = text_distance(start, settings_table[id].name);

        nearest = distance < least ? settings_table[id].name : nearest;
        least = MIN(least, distance);
    }
    return nearest;
}

bool settings_is_misspelling(const char *name)
{
    const char *bare = without_prefix(name);

    return text_distance(bare, nearest_name(bare)) <= MIN(strlen(bare) / 4, 2);
}

int settings_refuse_name(const char *name, const char *where)
{
    const char *bare = without_prefix(name);

    return error_set(ENOENT,
                     "%s: unknown setting %.80s (the nearest is %.*s%s); sonde avail lists them",
                     where, name, (int)(bare - name), name, nearest_name(bare));
}

bool setting_is_changed(const struct settings *settings, enum setting_id id)
{
    return strcmp(setting_text(settings, id), setting_default(settings, id)) != 0;
}

bool setting_lists(const struct settings *settings, enum setting_id id, const char *choice)
{
    return text_has_word(setting_text(settings, id), choice);
}

bool setting_is_unmet(const struct settings *settings, enum setting_id id)
{
    const struct setting *setting = &settings_table[id];
    const struct setting_value *value = &settings->values[id];
    bool is_default = !setting_is_changed(settings, id);

    if (!setting->needs || value->source == FROM_DEFAULT)
        return false;
    /* A generated config file repeats every default, and that asks for nothing. */
    if (setting->type == TYPE_BOOLEAN)
        return value->number != 0 && (!is_default || value->source != FROM_CONFIG);

    text_vec words = text_split(value->text, ",");
    bool all_work = true;
    vec_each (word, &words)
        all_work &= text_has_word(setting->working_choices, *word) || !strcmp(*word, "none");
    text_vec_free(&words);
    return !all_work && !is_default;
}
