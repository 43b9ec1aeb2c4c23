#include "binary/patch/choice.h"

#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "binary/code/layout.h"
#include "binary/patch/choice_internals.h"
#include "binary/patch/choice_rules.h"

#define BYTES_PER_INSTRUCTION 4

const enum setting_id pattern_settings[PATTERN_COUNT] = {
    [PATTERN_FUNCTIONS] = SETTING_FUNCTIONS,
    [PATTERN_INCLUDE] = SETTING_REGEX_INCLUDE,
    [PATTERN_EXCLUDE] = SETTING_REGEX_EXCLUDE,
    [PATTERN_RESTRICT] = SETTING_REGEX_RESTRICT,
    [PATTERN_MODULE_INCLUDE] = SETTING_REGEX_MODULE_INCLUDE,
    [PATTERN_MODULE_EXCLUDE] = SETTING_REGEX_MODULE_EXCLUDE,
    [PATTERN_MODULE_RESTRICT] = SETTING_REGEX_MODULE_RESTRICT,
    [PATTERN_CALLER] = SETTING_REGEX_CALLER_INCLUDE,
    [PATTERN_INSTRUCTION] = SETTING_REGEX_INSTRUCTION_EXCLUDE,
    [PATTERN_INTERNAL] = SETTING_REGEX_INTERNAL_INCLUDE,
    [PATTERN_MODULE_INTERNAL] = SETTING_REGEX_MODULE_INTERNAL_INCLUDE,
};

static bool wants_times(const struct settings *settings)
{
    return *setting_text(settings, SETTING_FUNCTIONS) ||
           setting_is_on(settings, SETTING_INSTRUMENT);
}

/* In a config file or the environment, that mode only asks for samples. */
static bool wants_only_main(const struct settings *settings)
{
    return setting_is_on(settings, SETTING_INSTRUMENT) &&
           setting_lists(settings, SETTING_MODE, "sampling") &&
           settings->values[SETTING_MODE].source == FROM_FLAG;
}

bool choice_is_wanted(const struct settings *settings)
{
    return (wants_times(settings) && !(settings->is_rocprof && wants_only_main(settings) &&
                                       !*setting_text(settings, SETTING_MAIN_FUNCTION))) ||
           setting_is_changed(settings, SETTING_COVERAGE);
}

/* A threshold of one kind turns off the default of the other, and passes to functions with loops.
 */
static struct threshold threshold_of(const struct settings *settings, const enum setting_id own[2],
                                     const enum setting_id other[2], double fallback)
{
    double plain = setting_number(settings, own[0]), with_loop = setting_number(settings, own[1]);

    if (plain < 0 && setting_number(settings, other[0]) >= 0)
        plain = 0;
    if (with_loop < 0)
        with_loop = plain >= 0 ? plain : setting_number(settings, other[1]) >= 0 ? 0 : fallback;
    return (struct threshold){(uint64_t)(plain < 0 ? fallback : plain), (uint64_t)with_loop};
}

static void set_thresholds(struct choice *choice)
{
    static const enum setting_id instructions[] = {SETTING_MIN_INSTRUCTIONS,
                                                   SETTING_MIN_INSTRUCTIONS_LOOP},
                                 bytes[] = {SETTING_MIN_ADDRESS_RANGE,
                                            SETTING_MIN_ADDRESS_RANGE_LOOP};
    double fallback = choice->follows_rocprof
                          ? setting_number(choice->settings, SETTING_DEFAULT_MIN_INSTRUCTIONS)
                          : 0;

    choice->instructions = threshold_of(choice->settings, instructions, bytes, fallback);
    choice->bytes =
        threshold_of(choice->settings, bytes, instructions, fallback * BYTES_PER_INSTRUCTION);
}

int choice_create(struct choice **created, const struct settings *settings)
{
    struct choice *choice = *created = must_calloc(1, sizeof(*choice));
    const char *main_function = setting_text(settings, SETTING_MAIN_FUNCTION);
    bool follows_rocprof = setting_is_on(settings, SETTING_INSTRUMENT);
    bool takes_only_main = wants_only_main(settings);

    *choice = (struct choice){
        .settings = settings,
        .style = {follows_rocprof, setting_lists(settings, SETTING_LABEL, "return"),
                  setting_lists(settings, SETTING_LABEL, "args"),
                  setting_lists(settings, SETTING_LABEL, "file"),
                  setting_lists(settings, SETTING_LABEL, "line")},
        .main_function = *main_function    ? main_function
                         : takes_only_main ? "main"
                                           : NULL,
        .follows_rocprof = follows_rocprof,
        .takes_only_main = takes_only_main,
        .times_calls = wants_times(settings) && !setting_lists(settings, SETTING_MODE, "coverage"),
        .coverage = setting_lists(settings, SETTING_COVERAGE, "function")      ? COVERAGE_FUNCTIONS
                    : setting_lists(settings, SETTING_COVERAGE, "basic_block") ? COVERAGE_BLOCKS
                                                                               : COVERAGE_NONE,
    };
    set_thresholds(choice);
    for (enum pattern_id id = 0; id < PATTERN_COUNT; id++) {
        const char *text = setting_text(settings, pattern_settings[id]);

        pattern_compile(&choice->patterns[id],
                        id == PATTERN_FUNCTIONS && !strcmp(text, "true") ? "" : text);
    }

    text_vec lists = text_split(setting_text(settings, SETTING_LOAD_INSTR), ",");
    int status = 0;
    vec_each (list, &lists)
        status = status ? status : saved_functions_read(&choice->saved, *list);
    text_vec_free(&lists);
    if (status) {
        choice_free(choice);
        *created = NULL;
    }
    return status;
}

void choice_free(struct choice *choice)
{
    if (!choice)
        return;
    for (enum pattern_id id = 0; id < PATTERN_COUNT; id++)
        pattern_free(&choice->patterns[id]);
    saved_functions_free(&choice->saved);
    strset_free(&choice->passed_over);
    free(choice->last_refusal);
    free(choice);
}

static bool has(const struct choice *choice, enum pattern_id id)
{
    return choice->patterns[id].text;
}

/* Whether a function may be taken for something else than its name or its size. */
static bool looks_past_names(const struct choice *choice)
{
    return has(choice, PATTERN_MODULE_INCLUDE) || has(choice, PATTERN_CALLER) ||
           choice->saved.count || setting_is_on(choice->settings, SETTING_DYNAMIC_CALLSITES);
}

static bool considers_library(struct choice *choice, const char *path)
{
    if (setting_is_on(choice->settings, SETTING_EXE_ONLY) ||
        (choice->takes_only_main && !choice->coverage))
        return false;
    if (rules_call_library_internal(choice, path) && !has(choice, PATTERN_INTERNAL) &&
        !rules_match_binary(&choice->patterns[PATTERN_MODULE_INTERNAL], path))
        return false;
    if (rules_match_binary(&choice->patterns[PATTERN_MODULE_EXCLUDE], path))
        return false;
    return choice->follows_rocprof || has(choice, PATTERN_FUNCTIONS) ||
           has(choice, PATTERN_INCLUDE) || looks_past_names(choice);
}

static bool is_protected(const char *path)
{
    return internals_protect_library(basename(path)) || strstr(path, "/gconv/");
}

bool choice_considers_module(struct choice *choice, const char *path, bool is_executable)
{
    if (!is_protected(path) && (is_executable || considers_library(choice, path)))
        return true;
    strset_add(&choice->passed_over, path, strlen(path));
    return false;
}

int choice_open_module(struct planned_module *module, const struct choice *choice, int fd,
                       const char *path, bool is_executable)
{
    GElf_Shdr header;

    *module = (struct planned_module){.debug.fd = -1,
                                      .is_executable = is_executable,
                                      .is_protected = is_protected(path),
                                      .is_internal = !is_executable &&
                                                     rules_call_library_internal(choice, path),
                                      .names = {&module->map, &module->file, &module->debug,
                                                must_strdup(path), .style = choice->style}};

    int status = elf_file_open(&module->file, fd, path, "");
    if (status)
        return error_set(-status, "cannot instrument %s: %s", path, error_message());
    if (!elf_file_section(&module->file, ".debug_info", &header))
        elf_file_open_debug(&module->debug, &module->file, path,
                            setting_text(choice->settings, SETTING_DEBUG_FOLDERS));
    return 0;
}

int choice_check_module(const struct planned_module *module)
{
    struct code_layout layout = {0};
    int status = layout_load(&layout, &module->file);

    layout_free(&layout);
    return status
               ? error_set(-status, "cannot instrument %s: %s", module->names.path, error_message())
               : 0;
}

static void load_symbols(struct planned_module *module)
{
    if (!module->symbols.symbols.count)
        functions_load(&module->symbols, &module->file, &module->debug);
}

bool choice_has_match(struct planned_module *module, struct pattern *pattern)
{
    if (!pattern->text)
        return false;
    load_symbols(module);
    vec_each (symbol, &module->symbols.symbols)
        if (pattern_matches_symbol(pattern, symbol->name))
            return true;
    return pattern_matches_unnamed(pattern, NULL);
}

bool choice_is_too_large(struct choice *choice, struct planned_module *module)
{
    double most = setting_number(choice->settings, SETTING_MAX_LIBRARY_FUNCTIONS), count = 0;

    if (module->is_executable || most == 0 ||
        rules_match_binary(&choice->patterns[PATTERN_MODULE_INCLUDE], module->names.path) ||
        rules_match_binary(&choice->patterns[PATTERN_MODULE_RESTRICT], module->names.path))
        return false;
    load_symbols(module);
    vec_each (symbol, &module->symbols.symbols)
        count += symbol->size &&
                 (symbol == module->symbols.symbols.items || symbol[-1].start != symbol->start);
    return count > most && !choice_has_match(module, &choice->patterns[PATTERN_FUNCTIONS]) &&
           !choice_has_match(module, &choice->patterns[PATTERN_INCLUDE]) &&
           !choice_has_match(module, &choice->patterns[PATTERN_RESTRICT]);
}

bool choice_may_take_from(struct choice *choice, struct planned_module *module)
{
    struct pattern *patterns = choice->patterns;

    if (choice_is_too_large(choice, module))
        return false;
    if (looks_past_names(choice) || *setting_text(choice->settings, SETTING_LABEL) ||
        (module->is_executable && choice->main_function))
        return true;
    if (has(choice, PATTERN_MODULE_RESTRICT) &&
        !rules_match_binary(&patterns[PATTERN_MODULE_RESTRICT], module->names.path) &&
        !names_source(&module->names))
        return false;
    if (!choice->follows_rocprof && (has(choice, PATTERN_FUNCTIONS) || !module->is_executable))
        return choice_has_match(module, &patterns[PATTERN_FUNCTIONS]) ||
               choice_has_match(module, &patterns[PATTERN_INCLUDE]);
    return has(choice, PATTERN_MODULE_RESTRICT) || !has(choice, PATTERN_RESTRICT) ||
           choice_has_match(module, &patterns[PATTERN_RESTRICT]);
}

/* In rocprof-sys's outputs, a root named after the program stands for main, unless it is named. */
static bool is_root(struct choice *choice, const struct planned_module *module,
                    const struct code_function *function)
{
    return choice->settings->is_rocprof && choice->follows_rocprof && module->is_executable &&
           function->symbol && !strcmp(function->symbol, "main") &&
           !*setting_text(choice->settings, SETTING_MAIN_FUNCTION) &&
           !pattern_matches(&choice->patterns[PATTERN_INCLUDE], "main") &&
           !pattern_matches(&choice->patterns[PATTERN_RESTRICT], "main");
}

static struct verdict judge(struct choice *choice, struct planned_module *module,
                            const struct code_function *function)
{
    enum rule_id timing = rules_decide(choice, module, function, !choice->times_calls);
    enum rule_id covering = choice->times_calls && choice->coverage
                                ? rules_decide(choice, module, function, true)
                                : timing;
    struct verdict verdict = {function,
                              rules[timing].reason,
                              rules[timing].name,
                              .is_timed = choice->times_calls && rules[timing].takes,
                              .is_covered = choice->coverage && rules[covering].takes,
                              .is_unpatchable = function->obstacle};

    verdict.was_wanted = verdict.is_timed || verdict.is_covered;
    verdict.is_root = verdict.is_timed && is_root(choice, module, function);
    if (verdict.is_root)
        verdict.reason = "the root region stands for it";
    else
        choice->decided[timing]++;
    return verdict;
}

static void refuse(struct choice *choice, struct planned_module *module, struct verdict *verdict,
                   const char *reason)
{
    char *name = names_name(&module->names, verdict->function);

    free(choice->last_refusal);
    choice->last_refusal = must_format("%s: %s", name, reason);
    free(name);
    *verdict = (struct verdict){verdict->function, reason, "not-instrumentable", .was_wanted = true,
                                .is_unpatchable = true};
}

int choice_judge(struct choice *choice, struct planned_module *module)
{
    int status = code_map_load(&module->map, &module->file, &module->debug, module->names.path);

    if (status)
        return status;
    load_symbols(module);
    internals_find_protected(&module->protected_entries, &module->file, &module->symbols);
    vec_each (function, &module->map.functions) {
        vec_push(&module->verdicts, judge(choice, module, function));
        if (function->obstacle && vec_last(&module->verdicts)->was_wanted)
            refuse(choice, module, vec_last(&module->verdicts), function->obstacle);
    }
    choice_try_patterns(choice, module);
    return 0;
}

/* `has_namesake`: then its declaration tells a compiler's copy of a function from another. */
static void add_to_plan(struct choice *choice, struct planned_module *module,
                        struct verdict *verdict, const char *name, bool has_namesake)
{
    struct module_names *names = &module->names;
    const struct code_function *function = verdict->function;
    char *label = names_label(names, function, choice->style);
    struct source_declaration declared =
        verdict->is_covered || has_namesake
            ? source_declaration_at(names_source(names), function->entry)
            : (struct source_declaration){0};

    names->whole = (struct site_names){label, name, declared.file, declared.line};

    struct probe_request request = {
        .function = function,
        .names = names->whole,
        .times_calls = verdict->is_timed && !verdict->is_root,
        .times_loops =
            verdict->is_timed && setting_is_on(choice->settings, SETTING_INSTRUMENT_LOOPS),
        .coverage = verdict->is_covered ? choice->coverage : COVERAGE_NONE,
        .name_part = names_of_part,
        .context = names};
    const char *reason = request.times_calls || request.times_loops || request.coverage
                             ? plan_add(&module->plan, &request)
                             : NULL;
    if (reason && verdict->is_root)
        verdict->is_covered = false;
    else if (reason)
        refuse(choice, module, verdict, reason);
    source_declaration_free(&declared);
    free(label);
}

void choice_plan(struct choice *choice, struct planned_module *module, const char *embedded)
{
    struct strset names = {0};
    id_vec name_of = {0}, bearers = {0};

    vec_each (verdict, &module->verdicts) {
        char *name = verdict->is_timed || verdict->is_covered
                         ? names_name(&module->names, verdict->function)
                         : NULL;

        vec_push(&name_of, name ? strset_add(&names, name, strlen(name)) : 0);
        ++*vec_at(&bearers, *vec_last(&name_of));
        free(name);
    }
    plan_start(&module->plan, &module->map);
    for (size_t i = 0; i < name_of.count; i++) {
        struct verdict *verdict = &module->verdicts.items[i];
        uint32_t name = name_of.items[i];

        if (verdict->is_timed || verdict->is_covered)
            add_to_plan(choice, module, verdict, strset_text(&names, name),
                        *vec_at(&bearers, name) > 1);
    }
    strset_free(&names);
    vec_free(&name_of);
    vec_free(&bearers);
    plan_finish(&module->plan, embedded);
}

int choice_plan_module(struct planned_module *module, struct choice *choice, int fd,
                       const char *path, bool is_executable, const char *embedded)
{
    int status = choice_open_module(module, choice, fd, path, is_executable);

    if (status || !choice_may_take_from(choice, module))
        return status;
    status = choice_judge(choice, module);
    if (!status)
        choice_plan(choice, module, embedded);
    return status;
}

void planned_module_free(struct planned_module *module)
{
    plan_free(&module->plan);
    vec_free(&module->verdicts);
    map_free(&module->protected_entries);
    names_free(&module->names);
    functions_free(&module->symbols);
    code_map_free(&module->map);
    elf_file_close(&module->debug);
    elf_file_close(&module->file);
    *module = (struct planned_module){.file.fd = -1, .debug.fd = -1};
}
