/* The settings table, and one resolved value for each of its rows. */
#pragma once

#include "base/vec.h"

enum setting_id {
#define SETTING(name, ...) SETTING_##name,
#include "settings/table.def"
#undef SETTING
    SETTING_COUNT
};

enum setting_type {
    TYPE_BOOLEAN,
    TYPE_INTEGER,
    TYPE_NUMBER,
    TYPE_TEXT,
    TYPE_CHOICE,
    TYPE_LIST,
    TYPE_RANGES,
    TYPE_PERIODS
};

/* Texts that hold several words separate them by spaces. */
struct setting {
    const char *name;
    const char *fallback, *topic, *help;
    const char *rocprof_default; /* if the rocprof-sys commands have another */
    const char *flags;           /* besides --name-in-lower-case */
    const char *bare;            /* the value of its flag alone, if that needs none */
    const char *old_names;
    const char *choices, *shortcuts; /* each shortcut is short=full */
    double least, most;
    const char *preset; /* its place in a preset */
    enum setting_type type;
    bool is_map; /* in a preset, the list is an object with a switch for each choice */
    bool is_not_exported;
    bool is_regex; /* a text that grep -E would take; several are joined as alternatives */
    /* A setting that does not work has one of these. */
    const char *no_need; /* why it can do nothing and no harm */
    const char *needs;   /* what Sonde lacks; `working_choices` do work */
    const char *working_choices;
};

extern const struct setting settings_table[SETTING_COUNT];

/* Weakest first. */
enum strength { FROM_DEFAULT, FROM_CONFIG, FROM_PRESET, FROM_ENVIRONMENT, FROM_FLAG };

struct origin {
    enum strength source;
    const char *name; /* a flag, a variable, or a file and line */
};

struct settings {
    bool is_rocprof; /* running under one of that tool's names */
    struct setting_value {
        char *text;    /* in its usual spelling; a list has commas */
        double number; /* a boolean is 0 or 1 */
        enum strength source;
        char *origin;
    } values[SETTING_COUNT];
    text_vec unknown; /* a message for each name that is no setting */
};

void settings_init(struct settings *settings, bool is_rocprof);
void settings_free(struct settings *settings);
/* Checks the value, and keeps it unless a stronger source has set one. */
int settings_set(struct settings *settings, enum setting_id id, const char *text,
                 struct origin origin);
/* Replaces a value that was worked out from others, whatever set it. It must be valid. */
void settings_derive(struct settings *settings, enum setting_id id, const char *text);

/* By its name or an old one, in any case, with or without SONDE_ or ROCPROFSYS_. Else -ENOENT. */
int settings_find(const char *name);
bool settings_is_misspelling(const char *name);
/* Fails with a message that offers the nearest name. */
int settings_refuse_name(const char *name, const char *where);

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

static inline bool setting_was_given(const struct settings *settings, enum setting_id id)
{
    return settings->values[id].source != FROM_DEFAULT;
}

static inline const char *setting_default(const struct settings *settings, enum setting_id id)
{
    const struct setting *setting = &settings_table[id];

    return settings->is_rocprof && setting->rocprof_default ? setting->rocprof_default
                                                            : setting->fallback;
}

static inline bool settings_ask_for_gpu_counters(const struct settings *settings)
{
    return *setting_text(settings, SETTING_GPU_COUNTER_GROUP) ||
           *setting_text(settings, SETTING_GPU_PERF_COUNTERS) ||
           *setting_text(settings, SETTING_ROCM_EVENTS) ||
           *setting_text(settings, SETTING_ROCM_SPM_EVENTS);
}

/* Whether its value is not the default. */
bool setting_is_changed(const struct settings *settings, enum setting_id id);
bool setting_lists(const struct settings *settings, enum setting_id id, const char *choice);
/* Whether it asks for something that Sonde lacks. */
bool setting_is_unmet(const struct settings *settings, enum setting_id id);
