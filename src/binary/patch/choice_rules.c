#include "binary/patch/choice_rules.h"

#include <string.h>

#include "base/text.h"
#include "binary/demangle.h"
#include "binary/patch/choice_internals.h"

#define TAKES true
#define LEAVES false

const struct rule rules[RULE_COUNT] = {
    [RULE_PROTECTED] =
        {"critical", "part of the loader, the C library, the unwinder, a sanitizer or the profiler",
         LEAVES},
    [RULE_SAVED] = {"load-instr", "in the list of --load-instr", TAKES},
    [RULE_NOT_SAVED] = {"load-instr", "not in the list of --load-instr", LEAVES},
    [RULE_MAIN] = {"main-function", "the main function", TAKES},
    [RULE_ONLY_MAIN] = {"sampling-mode", "--mode sampling takes only the main function", LEAVES},
    [RULE_INTERNAL_LIBRARY] = {"internal-library",
                               "in an internal library (see --internal-library-remove)", LEAVES},
    [RULE_INTERNAL_NAME] = {"internal-name", "an internal name (see --internal-function-include)",
                            LEAVES},
    [RULE_TINY] = {"less-than-2-instructions", "a single instruction", LEAVES},
    [RULE_MODULE_EXCLUDED] = {"module-exclude-regex", "matches --module-exclude", LEAVES},
    [RULE_EXCLUDED] = {"function-exclude-regex", "matches --function-exclude", LEAVES},
    [RULE_DYNAMIC_CALLS] = {"dynamic-callsites", "calls through a pointer", TAKES},
    [RULE_NOT_ASKED_FOR] = {"functions-regex", "not chosen by --functions", LEAVES},
    [RULE_MODULE_RESTRICTED_TO] = {"module-restrict-regex", "matches --module-restrict", TAKES},
    [RULE_MODULE_RESTRICTED_AWAY] = {"module-restrict-regex", "does not match --module-restrict",
                                     LEAVES},
    [RULE_RESTRICTED_TO] = {"function-restrict-regex", "matches --function-restrict", TAKES},
    [RULE_RESTRICTED_AWAY] = {"function-restrict-regex", "does not match --function-restrict",
                              LEAVES},
    [RULE_MODULE_INCLUDED] = {"module-include-regex", "matches --module-include", TAKES},
    [RULE_INCLUDED] = {"function-include-regex", "matches --function-include", TAKES},
    [RULE_CALLER] = {"caller-include-regex", "calls a match of --caller-include", TAKES},
    [RULE_LINKAGE] = {"linkage", "its linkage is not in --linkage", LEAVES},
    [RULE_VISIBILITY] = {"visibility", "its visibility is not in --visibility", LEAVES},
    [RULE_FEW_BYTES] = {"min-address-range", "under --min-address-range", LEAVES},
    [RULE_FEW_BYTES_WITH_LOOP] = {"min-address-range-loop", "under --min-address-range-loop",
                                  LEAVES},
    [RULE_FEW_INSTRUCTIONS] = {"min-instructions", "under --min-instructions", LEAVES},
    [RULE_FEW_INSTRUCTIONS_WITH_LOOP] = {"min-instructions-loop", "under --min-instructions-loop",
                                         LEAVES},
    [RULE_INSTRUCTION] = {"instruction-exclude-regex", "holds a match of --instruction-exclude",
                          LEAVES},
    [RULE_NONE] = {"no-constraint", "no rule leaves it out", TAKES},
    [RULE_INTERNAL_SOURCE] = {"internal-source",
                              "in an assembly or C library source (see --internal-module-include)",
                              LEAVES},
};

/* One function on trial. */
struct trial {
    struct choice *choice;
    struct planned_module *module;
    const struct code_function *function;
    struct function_size size;
    int loops; /* -1 until they have been looked for */
};

struct function_size rules_size_of(const struct code_function *function)
{
    struct function_size size = {0};

    vec_each (instruction, &function->instructions)
        size.instructions += !(instruction->flags & IS_PADDING);
    vec_each (part, &function->parts)
        size.bytes += part->end - part->start;
    return size;
}

const char *rules_linkage_of(const struct code_function *function)
{
    static const char *const names[] = {[LINKAGE_GLOBAL] = "global",
                                        [LINKAGE_LOCAL] = "local",
                                        [LINKAGE_WEAK] = "weak",
                                        [LINKAGE_UNIQUE] = "unique"};

    return function->symbol ? names[function->linkage] : "unknown";
}

const char *rules_visibility_of(const struct code_function *function)
{
    static const char *const names[] = {[STV_DEFAULT] = "default",
                                        [STV_INTERNAL] = "internal",
                                        [STV_HIDDEN] = "hidden",
                                        [STV_PROTECTED] = "protected"};

    return function->symbol ? names[GELF_ST_VISIBILITY(function->visibility)] : "unknown";
}

static bool lists_library(const struct choice *choice, enum setting_id id, const char *path)
{
    if (!*setting_text(choice->settings, id))
        return false;

    text_vec libraries = text_split(setting_text(choice->settings, id), ",");
    bool is_listed = false;
    vec_each (library, &libraries)
        is_listed |= internals_are_one_library(*library, path);
    text_vec_free(&libraries);
    return is_listed;
}

bool rules_call_library_internal(const struct choice *choice, const char *path)
{
    return (lists_library(choice, SETTING_INTERNAL_LIBRARY_APPEND, path) ||
            (choice->follows_rocprof && internals_include_library(basename(path)))) &&
           !lists_library(choice, SETTING_INTERNAL_LIBRARY_REMOVE, path);
}

bool rules_match_binary(struct pattern *pattern, const char *path)
{
    return pattern_matches(pattern, basename(path)) ||
           (pattern->text && strchr(pattern->text, '/') && pattern_matches(pattern, path));
}

static bool has_pattern(const struct trial *trial, enum pattern_id id)
{
    return trial->choice->patterns[id].text;
}

static bool matches_function(const struct trial *trial, enum pattern_id id)
{
    struct pattern *pattern = &trial->choice->patterns[id];
    const char *symbol = trial->function->symbol;

    if (!pattern->text)
        return false;
    if (symbol && pattern_matches_symbol(pattern, symbol))
        return true;
    if (symbol && !*setting_text(trial->choice->settings, SETTING_LABEL))
        return false;

    char *label = names_label(&trial->module->names, trial->function, trial->choice->style);
    bool matches = (symbol ? pattern_matches : pattern_matches_unnamed)(pattern, label);
    free(label);
    return matches;
}

static bool matches_module(const struct trial *trial, enum pattern_id id)
{
    struct pattern *pattern = &trial->choice->patterns[id];
    struct module_names *names = &trial->module->names;

    if (!pattern->text)
        return false;
    if (rules_match_binary(pattern, names->path))
        return true;

    const char *source = names_module(names, trial->function);
    return pattern_matches(pattern, source) || pattern_matches(pattern, basename(source));
}

static bool calls_a_match(const struct trial *trial)
{
    if (!has_pattern(trial, PATTERN_CALLER))
        return false;
    vec_each (instruction, &trial->function->instructions) {
        const char *callee = names_callee(&trial->module->names, instruction);

        if (callee && pattern_matches_symbol(&trial->choice->patterns[PATTERN_CALLER], callee))
            return true;
    }
    return false;
}

static bool holds_a_match(const struct trial *trial)
{
    bool matches = false;

    for (size_t i = 0; has_pattern(trial, PATTERN_INSTRUCTION) && !matches &&
                       i < trial->function->instructions.count;
         i++) {
        const struct instruction *instruction = &trial->function->instructions.items[i];
        char *text = instruction->flags & IS_PADDING
                         ? NULL
                         : code_map_disassemble(&trial->module->map, instruction);

        matches = pattern_matches(&trial->choice->patterns[PATTERN_INSTRUCTION], text);
        free(text);
    }
    return matches;
}

static bool has_loop(struct trial *trial)
{
    if (trial->loops < 0) {
        code_loops loops = code_loops_find(&trial->module->map, trial->function);

        trial->loops = loops.count > 0;
        code_loops_free(&loops);
    }
    return trial->loops;
}

static bool is_under(struct trial *trial, uint64_t size, struct threshold threshold, bool with_loop)
{
    return size < (with_loop ? threshold.with_loop : threshold.plain) &&
           /* Looking for loops takes time, and makes no difference if both are the same. */
           (threshold.plain == threshold.with_loop ? !with_loop : has_loop(trial) == with_loop);
}

static bool is_protected(const struct trial *trial)
{
    const struct planned_module *module = trial->module;

    return module->is_protected || map_get(&module->protected_entries, trial->function->entry);
}

static bool is_freed_from_internals(const struct trial *trial)
{
    return matches_function(trial, PATTERN_INTERNAL) ||
           matches_module(trial, PATTERN_MODULE_INTERNAL);
}

static bool has_internal_name(const struct trial *trial)
{
    char *name = trial->function->symbol ? demangle_briefly(trial->function->symbol) : NULL;
    bool is_internal = name && internals_include_function(name);

    free(name);
    return is_internal;
}

static bool is_named(const struct trial *trial, const char *wanted)
{
    const char *symbol = trial->function->symbol;
    char *name =
        symbol ? demangle_briefly(symbol) : names_name(&trial->module->names, trial->function);
    bool is_same = !strcmp(name, wanted) || (symbol && !strcmp(symbol, wanted));

    free(name);
    return is_same;
}

static bool is_saved(const struct trial *trial)
{
    struct module_names *names = &trial->module->names;
    char *name = names_label(names, trial->function, (struct label_style){.is_brief = true});
    bool is_there =
        saved_functions_include(&trial->choice->saved, names_module(names, trial->function), name);

    free(name);
    return is_there;
}

static bool is_asked_for(const struct trial *trial)
{
    if (has_pattern(trial, PATTERN_FUNCTIONS))
        return matches_function(trial, PATTERN_FUNCTIONS);
    return trial->module->is_executable && !internals_is_start_up_code(trial->function->symbol);
}

static bool is_left_out_of(const struct trial *trial, enum setting_id id, const char *kind)
{
    if (!trial->function->symbol)
        return false;
    if (*setting_text(trial->choice->settings, id))
        return !setting_lists(trial->choice->settings, id, kind);
    return trial->choice->follows_rocprof && !strcmp(kind, "weak");
}

static bool applies(enum rule_id rule, struct trial *trial)
{
    struct choice *choice = trial->choice;
    const struct code_function *function = trial->function;

    switch (rule) {
    case RULE_PROTECTED:
        return is_protected(trial);
    case RULE_SAVED:
        return choice->saved.count && is_saved(trial);
    case RULE_NOT_SAVED:
        return choice->saved.count && !is_saved(trial);
    case RULE_MAIN:
        return choice->main_function && trial->module->is_executable &&
               is_named(trial, choice->main_function);
    case RULE_ONLY_MAIN:
        return choice->takes_only_main;
    case RULE_INTERNAL_LIBRARY:
        return trial->module->is_internal && !is_freed_from_internals(trial);
    case RULE_INTERNAL_NAME:
        return choice->follows_rocprof && has_internal_name(trial) &&
               !is_freed_from_internals(trial);
    case RULE_INTERNAL_SOURCE:
        return choice->follows_rocprof &&
               internals_include_source(names_module(&trial->module->names, function)) &&
               !is_freed_from_internals(trial);
    case RULE_TINY:
        return choice->follows_rocprof && trial->size.instructions == 1 &&
               !is_freed_from_internals(trial);
    case RULE_MODULE_EXCLUDED:
        return matches_module(trial, PATTERN_MODULE_EXCLUDE);
    case RULE_EXCLUDED:
        return matches_function(trial, PATTERN_EXCLUDE);
    case RULE_DYNAMIC_CALLS:
        return setting_is_on(choice->settings, SETTING_DYNAMIC_CALLSITES) &&
               function->has_indirect_calls;
    case RULE_NOT_ASKED_FOR:
        return !choice->follows_rocprof && !is_asked_for(trial) &&
               !matches_function(trial, PATTERN_INCLUDE) &&
               !matches_module(trial, PATTERN_MODULE_INCLUDE) && !calls_a_match(trial);
    case RULE_MODULE_RESTRICTED_TO:
        return matches_module(trial, PATTERN_MODULE_RESTRICT);
    case RULE_MODULE_RESTRICTED_AWAY:
        return has_pattern(trial, PATTERN_MODULE_RESTRICT) &&
               !matches_module(trial, PATTERN_MODULE_RESTRICT);
    case RULE_RESTRICTED_TO:
        return matches_function(trial, PATTERN_RESTRICT);
    case RULE_RESTRICTED_AWAY:
        return has_pattern(trial, PATTERN_RESTRICT) && !matches_function(trial, PATTERN_RESTRICT);
    case RULE_MODULE_INCLUDED:
        return matches_module(trial, PATTERN_MODULE_INCLUDE);
    case RULE_INCLUDED:
        return matches_function(trial, PATTERN_INCLUDE) ||
               (choice->follows_rocprof && matches_function(trial, PATTERN_FUNCTIONS));
    case RULE_CALLER:
        return calls_a_match(trial);
    case RULE_LINKAGE:
        return is_left_out_of(trial, SETTING_LINKAGE, rules_linkage_of(function));
    case RULE_VISIBILITY:
        return is_left_out_of(trial, SETTING_VISIBILITY, rules_visibility_of(function));
    case RULE_FEW_BYTES:
    case RULE_FEW_BYTES_WITH_LOOP:
        return is_under(trial, trial->size.bytes, choice->bytes, rule == RULE_FEW_BYTES_WITH_LOOP);
    case RULE_FEW_INSTRUCTIONS:
    case RULE_FEW_INSTRUCTIONS_WITH_LOOP:
        return function->instructions.count &&
               is_under(trial, trial->size.instructions, choice->instructions,
                        rule == RULE_FEW_INSTRUCTIONS_WITH_LOOP);
    case RULE_INSTRUCTION:
        return holds_a_match(trial);
    default:
        return true;
    }
}

bool rule_applies(enum rule_id rule, struct choice *choice, struct planned_module *module,
                  const struct code_function *function)
{
    return applies(rule, &(struct trial){choice, module, function, rules_size_of(function), -1});
}

enum rule_id rules_decide(struct choice *choice, struct planned_module *module,
                          const struct code_function *function, bool is_for_coverage)
{
    struct trial trial = {choice, module, function, rules_size_of(function), -1};
    enum rule_id rule = 0;

    while ((is_for_coverage &&
            (rule == RULE_LINKAGE || rule == RULE_VISIBILITY || rule == RULE_ONLY_MAIN)) ||
           !applies(rule, &trial))
        rule++;
    return rules[rule].takes && rule > RULE_MAIN && applies(RULE_INTERNAL_SOURCE, &trial)
               ? RULE_INTERNAL_SOURCE
               : rule;
}
