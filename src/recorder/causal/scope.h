/* Which code the settings allow experiments on. */
#pragma once

#include <regex.h>

#include "binary/source.h"
#include "settings/settings.h"

struct patterns {
    VEC(regex_t) regexes;
    bool has_main; /* %MAIN%, which stands for any executable */
};

struct scope {
    struct scope_filter {
        struct patterns only, excluded;
    } binaries, sources, functions;
    bool has_default_excludes;
};

/* The settings' patterns have been checked. */
void scope_init(struct scope *scope, const struct settings *settings);

/* Whether the user has named the functions or the source files. */
bool scope_is_narrowed(const struct scope *scope);
bool scope_has_module(const struct scope *scope, const char *path, bool is_program);
bool scope_has_function(const struct scope *scope, const struct source_frame *frame);
/* These match `file` and `file:line`. The file may be NULL. */
bool scope_asks_for_place(const struct scope *scope, const char *file, uint32_t line);
bool scope_excludes_place(const struct scope *scope, const char *file, uint32_t line);
