/* The flags of sonde run: one for each setting, and shortcuts that set several. */
#pragma once

#include "cli/options.h"
#include "settings/settings.h"

/* What the command line asks for, besides settings. */
struct run_request {
    const char *command; /* as the user called it */
    char **program;      /* empty if there is none */
    const char *preset, *explain, *export_path, *help_topic, *launcher;
    bool wants_help, wants_version, wants_list, wants_export;
};

struct run_flag {
    struct option option;
    const char *topic;
    int setting; /* -1 for a shortcut */
};

typedef VEC(struct run_flag) run_flags;

/* Shortcuts first. They last as long as the process. */
const run_flags *run_flags_all(void);
int run_flags_parse(char **words, struct settings *settings, struct run_request *request);

/* Flags of a command's own, which hide those of sonde run that are spelled alike. */
struct own_flags {
    const struct option *options;
    size_t count;
    int (*take)(void *context, const struct parser *parser, struct settings *settings);
    void *context;
};

int run_flags_parse_with(char **words, const struct own_flags *own, struct settings *settings,
                         struct run_request *request);
/* Gives the setting the values that the parser has just found. */
int run_flags_take_setting(const struct parser *parser, struct settings *settings,
                           enum setting_id id);
