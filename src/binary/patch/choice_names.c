#include "binary/patch/choice_names.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "binary/demangle.h"
#include "binary/symbols.h"

void names_free(struct module_names *names)
{
    source_close(names->source);
    free(names->path);
    free(names->part_label);
}

struct source *names_source(struct module_names *names)
{
    if (!names->has_tried_source)
        names->source = source_open(names->file);
    if (!names->has_tried_source && !names->source)
        names->source = source_open(names->debug);
    names->has_tried_source = true;
    return names->source;
}

char *names_name(const struct module_names *names, const struct code_function *function)
{
    return function->symbol ? demangle(function->symbol)
                            : symbols_name_by_address(names->path, function->entry);
}

const char *names_module(struct module_names *names, const struct code_function *function)
{
    const char *unit = source_unit_at(names_source(names), function->entry);

    return unit ? unit : basename(names->path);
}

struct signature names_signature(struct module_names *names, const struct code_function *function)
{
    const char *symbol = function->symbol;
    struct signature signature = {symbol ? demangle_briefly(symbol) : names_name(names, function),
                                  source_declaration_at(names_source(names), function->entry)};
    char *whole = symbol ? demangle_without_return(symbol) : NULL;

    /* A C++ symbol spells its parameters better, and needs no debug information. */
    if (whole && text_starts_with(whole, signature.name) && whole[strlen(signature.name)] == '(') {
        free(signature.declared.parameters);
        signature.declared.parameters = must_strdup(whole + strlen(signature.name));
    }
    free(whole);
    return signature;
}

void signature_free(struct signature *signature)
{
    free(signature->name);
    source_declaration_free(&signature->declared);
}

/* Frees `text`. */
static PRINTF_LIKE(2, 3) char *extend(char *text, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    char *more = must_vformat(format, args), *whole = must_format("%s%s", text, more);
    va_end(args);
    free(more);
    free(text);
    return whole;
}

static char *decorated(const struct signature *signature, struct label_style style)
{
    const struct source_declaration *declared = &signature->declared;
    bool has_result = style.has_return && declared->result;
    char *label = must_format("%s%s%s%s", has_result ? declared->result : "", has_result ? " " : "",
                              signature->name,
                              style.has_args && declared->parameters ? declared->parameters : "");

    if (!declared->file)
        return label;
    if (style.has_file && style.has_line)
        return extend(label, " [%s:%u]", basename(declared->file), declared->line);
    if (style.has_file)
        return extend(label, " [%s]", basename(declared->file));
    return style.has_line ? extend(label, " [%u]", declared->line) : label;
}

char *names_label(struct module_names *names, const struct code_function *function,
                  struct label_style style)
{
    char *label;

    if (style.has_return || style.has_args || style.has_file || style.has_line) {
        struct signature signature = names_signature(names, function);

        style.has_args |=
            !style.is_brief && function->symbol && text_starts_with(function->symbol, "_Z");
        label = decorated(&signature, style);
        signature_free(&signature);
    } else {
        label = style.is_brief && function->symbol ? demangle_briefly(function->symbol)
                                                   : names_name(names, function);
    }
    /* The rest of a function that gcc has split: under one label, a call would count twice. */
    return function->symbol && strstr(function->symbol, ".part.") ? extend(label, " [part]")
                                                                  : label;
}

const char *names_callee(struct module_names *names, const struct instruction *instruction)
{
    if (instruction->flow != FLOW_CALL && instruction->flow != FLOW_TAIL_CALL &&
        instruction->flow != FLOW_TAIL_BRANCH)
        return NULL;

    const struct code_function *callee =
        instruction->target ? code_map_function_at(names->map, instruction->target) : NULL;

    return callee && callee->symbol ? callee->symbol : code_map_import_of(names->map, instruction);
}

static int compare_places(struct source_place a, struct source_place b)
{
    return a.line != b.line ? COMPARE(a.line, b.line) : COMPARE(a.column, b.column);
}

/* An optimiser shuffles a loop's lines, so its span is from the least to the greatest. */
static char *loop_label(struct module_names *names, const struct code_function *function,
                        struct code_range range, unsigned number, struct source_place *first)
{
    char *label = names_label(names, function, names->style);
    struct source_place last = *first = (struct source_place){0};

    vec_each (instruction, &function->instructions) {
        if (instruction->address < range.start || instruction->address >= range.end ||
            instruction->flags & IS_PADDING)
            continue;

        struct source_place place = source_place_at(names_source(names), instruction->address);
        if (place.line && (!first->line || compare_places(place, *first) < 0))
            *first = place;
        if (compare_places(place, last) > 0)
            last = place;
    }
    if (!first->line)
        return extend(label, " [loop#%u]", number);
    return extend(label, " [{%u,%u}-{%u,%u}]", first->line, first->column, last.line, last.column);
}

struct site_names names_of_part(void *context, const struct code_function *function,
                                enum probe_site_kind kind, struct code_range range, unsigned number)
{
    struct module_names *names = context;
    struct source_place place = source_place_at(names_source(names), range.start);
    char *label;

    if (kind == PROBE_SITE_LOOP)
        label = loop_label(names, function, range, number, &place);
    else if (place.file)
        label = extend(
            names_label(names, function, (struct label_style){.is_brief = names->style.is_brief}),
            " [%s:%u]", basename(place.file), place.line);
    else
        label = extend(names_label(names, function, names->style), " [0x%" PRIx64 "]", range.start);
    free(names->part_label);
    names->part_label = label;
    return (struct site_names){label, names->whole.name,
                               names->whole.file ? names->whole.file : place.file, place.line};
}
