#include "recorder/causal/scope.h"

#include <string.h>

#include "base/text.h"
#include "settings/causal.h"

static struct patterns compile(const struct settings *settings, enum setting_id id)
{
    text_vec words = text_split(setting_text(settings, id), CAUSAL_REGEX_SEPARATORS);
    struct patterns patterns = {0};

    vec_each (word, &words) {
        regex_t regex;

        if (!strcmp(*word, "%MAIN%"))
            patterns.has_main = true;
        else if (!regcomp(&regex, *word, REG_EXTENDED | REG_NOSUB))
            vec_push(&patterns.regexes, regex);
    }
    text_vec_free(&words);
    return patterns;
}

void scope_init(struct scope *scope, const struct settings *settings)
{
    *scope = (struct scope){
        .binaries = {compile(settings, SETTING_CAUSAL_BINARY_SCOPE),
                     compile(settings, SETTING_CAUSAL_BINARY_EXCLUDE)},
        .sources = {compile(settings, SETTING_CAUSAL_SOURCE_SCOPE),
                    compile(settings, SETTING_CAUSAL_SOURCE_EXCLUDE)},
        .functions = {compile(settings, SETTING_CAUSAL_FUNCTION_SCOPE),
                      compile(settings, SETTING_CAUSAL_FUNCTION_EXCLUDE)},
        .has_default_excludes = setting_is_on(settings, SETTING_CAUSAL_FUNCTION_EXCLUDE_DEFAULTS),
    };
}

static bool is_empty(const struct patterns *patterns)
{
    return !patterns->regexes.count && !patterns->has_main;
}

bool scope_is_narrowed(const struct scope *scope)
{
    return !is_empty(&scope->functions.only) || !is_empty(&scope->sources.only);
}

static bool matches(const struct patterns *patterns, const char *text)
{
    vec_each (regex, &patterns->regexes)
        if (!regexec(regex, text, 0, NULL, 0))
            return true;
    return false;
}

static bool matches_module(const struct patterns *patterns, const char *path, bool is_program)
{
    return (is_program && patterns->has_main) || matches(patterns, path) ||
           matches(patterns, basename(path));
}

bool scope_has_module(const struct scope *scope, const char *path, bool is_program)
{
    const struct scope_filter *filter = &scope->binaries;

    return (is_empty(&filter->only) || matches_module(&filter->only, path, is_program)) &&
           !matches_module(&filter->excluded, path, is_program);
}

/* Fortran compilers start the names of the user's own module procedures with an underscore. */
static bool is_internal(const char *name)
{
    return (*name == '_' && !strstr(name, "_MOD_") && !text_starts_with(name, "_Q")) ||
           strstr(name, "::_M");
}

static bool is_system_header(const char *file)
{
    return file && text_starts_with(file, "/usr/") && strstr(file, "/include/");
}

bool scope_has_function(const struct scope *scope, const struct source_frame *frame)
{
    const struct scope_filter *filter = &scope->functions;

    if (matches(&filter->excluded, frame->name) ||
        (scope->has_default_excludes && is_internal(frame->name)))
        return false;
    if (!is_empty(&filter->only))
        return matches(&filter->only, frame->name);
    /* A library's templates are as much its own as its binary, unless the user asks for them. */
    return !scope->has_default_excludes || !is_empty(&scope->sources.only) ||
           !is_system_header(frame->declared_file);
}

static bool matches_place(const struct patterns *patterns, const char *file, uint32_t line)
{
    if (!file || is_empty(patterns))
        return false;

    char *place = must_format("%s:%u", file, line);
    bool is_match = matches(patterns, file) || matches(patterns, place);
    free(place);
    return is_match;
}

bool scope_asks_for_place(const struct scope *scope, const char *file, uint32_t line)
{
    return is_empty(&scope->sources.only) || matches_place(&scope->sources.only, file, line);
}

bool scope_excludes_place(const struct scope *scope, const char *file, uint32_t line)
{
    return matches_place(&scope->sources.excluded, file, line);
}
