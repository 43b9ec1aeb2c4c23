/* Tells the user why the rules have taken nothing. */
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "binary/patch/choice_internals.h"
#include "binary/patch/choice_rules.h"

/* Those that are given in order to take functions, the most decisive first. */
static const enum pattern_id seekers[] = {PATTERN_MODULE_RESTRICT, PATTERN_RESTRICT,
                                          PATTERN_FUNCTIONS,       PATTERN_INCLUDE,
                                          PATTERN_MODULE_INCLUDE,  PATTERN_CALLER};

static const char *flag_of(enum pattern_id id)
{
    return id == PATTERN_FUNCTIONS ? "--functions" : settings_table[pattern_settings[id]].flags;
}

static bool is_about_modules(enum pattern_id id)
{
    return id == PATTERN_MODULE_RESTRICT || id == PATTERN_MODULE_INCLUDE;
}

/* The first module that was passed over although the pattern matches in it, or NULL. */
static const char *find_passed_match(const struct choice *choice, enum pattern_id id)
{
    struct pattern pattern;
    const char *found = NULL;

    pattern_compile(&pattern, choice->patterns[id].text);
    for (size_t i = 0; !found && id != PATTERN_CALLER && i < choice->passed_over.texts.count; i++) {
        const char *path = choice->passed_over.texts.items[i];
        struct planned_module module;

        if (!choice_open_module(&module, choice, -1, path, false) &&
            (is_about_modules(id) ? rules_match_binary(&pattern, path)
                                  : choice_has_match(&module, &pattern)))
            found = path;
        planned_module_free(&module);
    }
    pattern_free(&pattern);
    return found;
}

/* NULL unless the pattern was given and has matched nothing. */
static char *describe_idle(const struct choice *choice, enum pattern_id id, const char **fix)
{
    const struct pattern *pattern = &choice->patterns[id];

    if (!pattern->text || pattern->has_matched)
        return NULL;

    const char *path = find_passed_match(choice, id);
    if (!path) {
        *fix = "sonde instrument --simulate --print-available pair -- PROGRAM lists the names; "
               "a function that was always inlined has none";
        return must_format("%s '%s' matches no %s", flag_of(id), pattern->text,
                           is_about_modules(id)   ? "source file or binary"
                           : id == PATTERN_CALLER ? "function that is called"
                                                  : "function");
    }

    bool is_protected = internals_protect_library(basename(path));
    *fix = is_protected ? "choose the functions that call it; samples still show its time"
           : rules_call_library_internal(choice, path)
               ? "name that library after --internal-library-remove"
               : "drop --exe-only or --module-exclude";
    return must_format("%s '%s' matches only in %s, which is %s", flag_of(id), pattern->text,
                       basename(path), is_protected ? "never instrumented" : "left out");
}

/* A rule that comes earlier hides its functions from a pattern, so these are tried once more. */
void choice_try_patterns(struct choice *choice, struct planned_module *module)
{
    static const enum rule_id users[] = {RULE_MODULE_RESTRICTED_TO, RULE_RESTRICTED_TO,
                                         RULE_NOT_ASKED_FOR,        RULE_INCLUDED,
                                         RULE_MODULE_INCLUDED,      RULE_CALLER};

    for (size_t i = 0; i < ARRAY_SIZE(seekers); i++) {
        const struct pattern *pattern = &choice->patterns[seekers[i]];

        for (size_t at = 0; pattern->text && !pattern->has_matched && at < module->verdicts.count;
             at++) {
            const struct verdict *verdict = &module->verdicts.items[at];

            rule_applies(users[i], choice, module, verdict->function);
            if (!pattern->has_matched || verdict->was_wanted || choice->last_refusal)
                continue;

            char *name = names_name(&module->names, verdict->function);
            choice->last_refusal = must_format("%s: %s", name, verdict->reason);
            free(name);
        }
    }
}

text_vec choice_idle_patterns(const struct choice *choice)
{
    text_vec sentences = {0};
    const char *fix;

    for (size_t i = 0; i < ARRAY_SIZE(seekers); i++) {
        char *sentence = describe_idle(choice, seekers[i], &fix);

        if (sentence)
            vec_push(&sentences, sentence);
    }
    return sentences;
}

static uint64_t count_too_small(const struct choice *choice)
{
    uint64_t count = 0;

    for (enum rule_id rule = RULE_FEW_BYTES; rule <= RULE_FEW_INSTRUCTIONS_WITH_LOOP; rule++)
        count += choice->decided[rule];
    return count;
}

bool choice_is_merely_too_strict(const struct choice *choice)
{
    for (size_t i = 0; i < ARRAY_SIZE(seekers); i++)
        if (choice->patterns[seekers[i]].text)
            return false;
    return !choice->saved.count && !choice->main_function && count_too_small(choice);
}

static char *describe_thresholds(const struct choice *choice)
{
    uint64_t instructions = choice->instructions.plain, bytes = choice->bytes.plain;

    if (instructions && bytes)
        return must_format("all functions are under --min-instructions %" PRIu64
                           " or --min-address-range %" PRIu64,
                           instructions, bytes);
    return must_format("all functions are under %s %" PRIu64,
                       bytes ? "--min-address-range" : "--min-instructions", instructions + bytes);
}

static char *describe_rules(const struct choice *choice)
{
    enum rule_id commonest = RULE_SAVED;

    for (enum rule_id rule = commonest; rule < RULE_COUNT; rule++)
        if (rule != RULE_INTERNAL_NAME && choice->decided[rule] > choice->decided[commonest])
            commonest = rule;
    return choice->decided[commonest]
               ? must_format("every function is left out; the commonest reason: %s",
                             rules[commonest].reason)
               : must_strdup("no function was found outside the system's libraries");
}

void choice_explain_nothing(struct choice *choice, char **why, char **fix)
{
    const char *advice = NULL;

    *why = NULL;
    for (size_t i = 0; !*why && !choice->last_refusal && i < ARRAY_SIZE(seekers); i++)
        *why = describe_idle(choice, seekers[i], &advice);
    if (!*why && !choice->last_refusal && count_too_small(choice)) {
        *why = describe_thresholds(choice);
        advice =
            "lower the threshold, as with --min-instructions 16 alone, or name functions after "
            "--function-include";
    }
    if (!*why) {
        *why = choice->last_refusal ? must_format("all that was chosen is left out, such as %s",
                                                  choice->last_refusal)
                                    : describe_rules(choice);
        advice =
            "the excluded list of sonde instrument --simulate has the reason for each function";
    }
    *fix = must_strdup(advice);
}
