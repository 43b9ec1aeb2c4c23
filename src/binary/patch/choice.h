/* Chooses the functions of a module by the user's rules, and plans their probes. */
#pragma once

#include "binary/patch/plan.h"
#include "settings/settings.h"

/* Whether the settings ask for any probe at run time. */
bool choice_is_wanted(const struct settings *settings);

/* Compiled from the settings. A bad regular expression fails, with its origin. */
struct choice;
int choice_create(struct choice **choice, const struct settings *settings);
void choice_free(struct choice *choice);

/* From the path alone: false if no function of that module can be chosen, so it need not be read.
 */
bool choice_considers_module(const struct choice *choice, const char *path, bool is_executable);

struct verdict {
    const struct code_function *function;
    char *name, *label, *module; /* `module` is its source file, or else the binary's name */
    const char *reason;          /* why it was taken or left, in a few words */
    bool was_wanted;             /* by the rules */
    bool is_patched;
};

/* All that is known of one module. */
struct planned_module {
    struct elf_file file, debug;
    struct code_map map;
    VEC(struct verdict) verdicts;
    struct plan plan; /* finished, and not placed */
};

/* Takes over `fd`, or opens `path` if that is negative. `embedded` is for plan_finish. */
int choice_plan_module(struct planned_module *module, const struct choice *choice, int fd,
                       const char *path, bool is_executable, const char *embedded);
void planned_module_free(struct planned_module *module);
