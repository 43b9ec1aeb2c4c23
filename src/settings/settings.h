/* The settings table, and one resolved value for each of its rows. */
#pragma once

#include "base/common.h"

enum setting_id {
#define SETTING(name, ...) SETTING_##name,
#include "settings/table.def"
#undef SETTING
    SETTING_COUNT
};

enum setting_type { TYPE_BOOLEAN, TYPE_INTEGER, TYPE_NUMBER, TYPE_TEXT, TYPE_LIST };

struct setting {
    const char *name;
    enum setting_type type;
    const char *fallback, *flags, *value_name, *topic, *help;
    const char *preset_path;
    const char *choices; /* of a list, separated by spaces */
    double least, most;
};

extern const struct setting settings_table[SETTING_COUNT];

struct settings {
    struct setting_value {
        char *text;
        double number; /* a boolean is 0 or 1; a list has one bit for each choice */
        char *origin;  /* the flag or variable that set it; NULL for the default */
    } values[SETTING_COUNT];
};

void settings_init(struct settings *settings);
void settings_free(struct settings *settings);
/* Later calls win. A bad value is refused, in a message that names `origin`. */
int settings_set(struct settings *settings, enum setting_id id, const char *text,
                 const char *origin);
/* Fills in what no flag has set. */
int settings_read_environment(struct settings *settings);

static inline const char *setting_text(const struct settings *settings, enum setting_id id)
{
    return settings->values[id].text;
}

static inline double setting_number(const struct settings *settings, enum setting_id id)
{
    return settings->values[id].number;
}

static inline bool setting_is_on(const struct settings *settings, enum setting_id id)
{
    return settings->values[id].number != 0;
}

bool setting_lists(const struct settings *settings, enum setting_id id, const char *choice);

/* on, true, yes, y, t or a number other than 0, and their opposites, in any case. */
bool settings_parse_boolean(const char *text, bool *value);
