/* Chooses the functions of a module by the user's rules, and plans their probes. */
#pragma once

#include "base/map.h"
#include "binary/functions.h"
#include "binary/patch/choice_names.h"
#include "settings/settings.h"

/* Whether the settings ask for any probe at run time. */
bool choice_is_wanted(const struct settings *settings);

/*
 * Compiled from the settings, which must outlast it. It remembers what it has seen, so only one
 * thread may use it. It fails if a saved list cannot be read.
 */
struct choice;
int choice_create(struct choice **choice, const struct settings *settings);
void choice_free(struct choice *choice);

/* From the path alone: false if no function of that module can be chosen, so it need not be read.
 */
bool choice_considers_module(struct choice *choice, const char *path, bool is_executable);

struct verdict {
    const struct code_function *function;
    const char *reason; /* why it was taken or left, in a few words */
    const char *rule;   /* rocprof-sys's name for that */
    bool was_wanted;    /* by the rules */
    bool is_timed, is_covered;
    bool is_root;        /* it counts as timed, but gets no region of its own */
    bool is_unpatchable; /* whatever the rules say */
};

/* All that is known of one module. It must not be moved. */
struct planned_module {
    struct elf_file file, debug;
    bool is_executable; /* or else the library that the user named */
    bool is_protected, is_internal;
    struct code_map map;
    struct functions symbols;
    struct module_names names;
    struct map protected_entries;
    VEC(struct verdict) verdicts; /* one for each function of the map */
    struct plan plan;             /* finished, and not placed */
};

/*
 * Takes over `fd`, or opens `path` if that is negative. `embedded` is for plan_finish. If the names
 * of its symbols show that nothing can be chosen, the map and the plan are left empty.
 */
int choice_plan_module(struct planned_module *module, struct choice *choice, int fd,
                       const char *path, bool is_executable, const char *embedded);
/* Also after a failure. */
void planned_module_free(struct planned_module *module);

/* The steps of choice_plan_module, for a caller that wants every verdict, or no plan. */
int choice_open_module(struct planned_module *module, const struct choice *choice, int fd,
                       const char *path, bool is_executable);
/* Fails as choice_judge would for a file of the wrong kind, but decodes nothing. */
int choice_check_module(const struct planned_module *module);
bool choice_is_too_large(struct choice *choice, struct planned_module *module);
bool choice_may_take_from(struct choice *choice, struct planned_module *module);
int choice_judge(struct choice *choice, struct planned_module *module);
void choice_plan(struct choice *choice, struct planned_module *module, const char *embedded);

/* Allocates the reason why no module has had a function patched, and what to do about it. */
void choice_explain_nothing(struct choice *choice, char **why, char **fix);
/* Whether that is for the thresholds' doing, and no function was asked for by name. */
bool choice_is_merely_too_strict(const struct choice *choice);
/* Allocates a sentence for each regular expression that has matched nothing so far. */
text_vec choice_idle_patterns(const struct choice *choice);
