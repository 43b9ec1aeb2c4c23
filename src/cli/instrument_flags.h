/* The flags of sonde instrument, and its help. */
#pragma once

#include "settings/settings.h"

enum function_list {
    LIST_AVAILABLE,
    LIST_INSTRUMENTED,
    LIST_EXCLUDED,
    LIST_OVERLAPPING,
    LIST_COVERAGE,
    LIST_COUNT
};

/* What the command line asks for, besides settings. The texts are borrowed from it. */
struct instrument_request {
    const char *command; /* as the user called it */
    char **program;      /* empty if there is none */
    const char *output;  /* NULL for a bare -o, and without one */
    const char *log_file, *list_folder, *preset;
    const char *printed[LIST_COUNT]; /* how each is printed, or NULL */
    text_vec formats, config_files, assignments, loaded;
    text_vec needless; /* allocated: a sentence for each flag that has nothing to do */
    bool wants_help, wants_version, rewrites, simulates, dumps, is_strict, is_forced;
    bool lists_all, lists_instructions, adds_dependencies;
};

int instrument_flags_parse(char **words, struct settings *settings,
                           struct instrument_request *request);
void instrument_flags_print_help(const struct instrument_request *request);
