/* The rules that take or leave a function. The first that applies decides. */
#pragma once

#include "binary/patch/choice.h"
#include "binary/patch/choice_pattern.h"
#include "binary/patch/choice_saved.h"

enum rule_id {
    RULE_PROTECTED,
    RULE_SAVED,
    RULE_NOT_SAVED,
    RULE_MAIN,
    RULE_ONLY_MAIN,
    RULE_INTERNAL_LIBRARY,
    RULE_INTERNAL_NAME,
    RULE_TINY,
    RULE_MODULE_EXCLUDED,
    RULE_EXCLUDED,
    RULE_DYNAMIC_CALLS,
    RULE_NOT_ASKED_FOR,
    RULE_MODULE_RESTRICTED_TO,
    RULE_MODULE_RESTRICTED_AWAY,
    RULE_RESTRICTED_TO,
    RULE_RESTRICTED_AWAY,
    RULE_MODULE_INCLUDED,
    RULE_INCLUDED,
    RULE_CALLER,
    RULE_LINKAGE,
    RULE_VISIBILITY,
    RULE_FEW_BYTES,
    RULE_FEW_BYTES_WITH_LOOP,
    RULE_FEW_INSTRUCTIONS,
    RULE_FEW_INSTRUCTIONS_WITH_LOOP,
    RULE_INSTRUCTION,
    RULE_NONE,
    /* It needs debug information, so it is tried last, and only on what would be taken. */
    RULE_INTERNAL_SOURCE,
    RULE_COUNT
};

extern const struct rule {
    const char *name, *reason;
    bool takes;
} rules[RULE_COUNT];

enum pattern_id {
    PATTERN_FUNCTIONS,
    PATTERN_INCLUDE,
    PATTERN_EXCLUDE,
    PATTERN_RESTRICT,
    PATTERN_MODULE_INCLUDE,
    PATTERN_MODULE_EXCLUDE,
    PATTERN_MODULE_RESTRICT,
    PATTERN_CALLER,
    PATTERN_INSTRUCTION,
    PATTERN_INTERNAL,
    PATTERN_MODULE_INTERNAL,
    PATTERN_COUNT
};

extern const enum setting_id pattern_settings[PATTERN_COUNT];

struct threshold {
    uint64_t plain, with_loop;
};

struct choice {
    const struct settings *settings;
    struct pattern patterns[PATTERN_COUNT];
    struct saved_functions saved;
    struct threshold instructions, bytes;
    struct label_style style;
    const char *main_function; /* NULL if none is forced */
    bool follows_rocprof, takes_only_main, times_calls;
    enum coverage coverage;
    /* What has happened so far. */
    struct strset passed_over; /* the paths of modules that were not considered */
    uint64_t decided[RULE_COUNT];
    char *last_refusal; /* "NAME: why it was left out although it was asked for" */
};

/* Without padding. */
struct function_size {
    uint64_t instructions, bytes;
};

struct function_size rules_size_of(const struct code_function *function);
const char *rules_linkage_of(const struct code_function *function);
const char *rules_visibility_of(const struct code_function *function);

bool rules_call_library_internal(const struct choice *choice, const char *path);
/* By its name, or by its whole path if the pattern has a slash. */
bool rules_match_binary(struct pattern *pattern, const char *path);

bool rule_applies(enum rule_id rule, struct choice *choice, struct planned_module *module,
                  const struct code_function *function);
enum rule_id rules_decide(struct choice *choice, struct planned_module *module,
                          const struct code_function *function, bool is_for_coverage);

/* Whether the name of any symbol of the module matches. */
bool choice_has_match(struct planned_module *module, struct pattern *pattern);
/* After the verdicts: finds out which patterns match anything, for choice_explain_nothing. */
void choice_try_patterns(struct choice *choice, struct planned_module *module);
