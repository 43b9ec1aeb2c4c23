#include "recorder/causal/function_points.h"

#include <string.h>

#include "base/text.h"
#include "binary/demangle.h"
#include "binary/patch/choice_internals.h"
#include "recorder/catalog.h"

#define NEAREST_NAMES 3
#define MARK_IT "put sonde_progress(\"NAME\") in it"

struct function_point {
    char *name;
    const char *last_part; /* of the name, after any :: */
    size_t probe_count, inlined_count;
    char *refusal;        /* why a function of that name has no probe */
    char *system_library; /* that has such a function */
    struct near_name {
        char *name;
        size_t distance;
    } nearest[NEAREST_NAMES];
};

struct function_points {
    VEC(struct function_point) all;
    char *rewritten_path;
};

bool function_points_are_wanted(const struct settings *settings)
{
    return setting_is_on(settings, SETTING_USE_CAUSAL) &&
           *setting_text(settings, SETTING_CAUSAL_PROGRESS);
}

static const char *last_part_of(const char *name)
{
    const char *colon = strrchr(name, ':');

    return colon ? colon + 1 : name;
}

struct function_points *function_points_create(const struct settings *settings)
{
    struct function_points *points = must_calloc(1, sizeof(*points));
    text_vec names = text_split(setting_text(settings, SETTING_CAUSAL_PROGRESS), ",");

    vec_each (name, &names)
        vec_push(&points->all, (struct function_point){*name, .last_part = last_part_of(*name)});
    vec_free(&names);
    return points;
}

/* Allocates the name as a user types it: no parameters, template arguments, tags or nameless scope.
 */
static char *plain_name(const char *symbol)
{
    static const char nameless[] = "(anonymous namespace)::";
    char *name = demangle_briefly(symbol), *to = name;
    const char *as_it_is = strstr(name, "::operator");
    int depth = 0;

    as_it_is = text_starts_with(name, "operator") ? name : as_it_is;
    for (const char *from = name; *from; from++) {
        bool is_kept = as_it_is && from >= as_it_is;

        if (text_starts_with(from, nameless))
            from += strlen(nameless) - 1;
        else if (!is_kept && strchr("<[", *from))
            depth++;
        else if (!is_kept && depth && strchr(">]", *from))
            depth--;
        else if (!depth)
            *to++ = *from;
    }
    *to = '\0';
    return name;
}

/* Most symbols need no demangling, since a mangled name spells out its identifiers. */
static bool may_be_named(const struct function_point *point, const char *symbol)
{
    return strstr(symbol, point->last_part) || *point->last_part == '~' ||
           text_starts_with(point->last_part, "operator");
}

/* A compiler's copy of a function is entered in its place, but a part of one is entered after it.
 */
static bool is_named(const struct function_point *point, const char *symbol)
{
    if (!may_be_named(point, symbol) || strstr(symbol, ".part.") || strstr(symbol, ".cold"))
        return false;

    char *name = plain_name(symbol);
    bool is_same = !strcmp(name, point->name) || !strcmp(symbol, point->name);
    free(name);
    return is_same;
}

static size_t farthest_near(const struct function_point *point)
{
    return strlen(point->last_part) / 3 + 1;
}

static void offer_name(struct function_point *point, const char *name)
{
    size_t whole = text_distance(point->name, name);
    size_t by_last_part = 1 + text_distance(point->last_part, last_part_of(name));
    size_t distance = MIN(whole, by_last_part);
    struct near_name *worst = point->nearest;

    if (strstr(name, point->name))
        distance = text_ends_with(name, point->name) ? 0 : MIN(distance, 2);
    if (distance > farthest_near(point) || !strcmp(name, point->name))
        return;
    for (struct near_name *near = point->nearest; near < point->nearest + NEAREST_NAMES; near++) {
        if (near->name && !strcmp(near->name, name))
            return;
        if (worst->name && (!near->name || near->distance > worst->distance))
            worst = near;
    }
    if (!worst->name || distance < worst->distance) {
        free(worst->name);
        *worst = (struct near_name){must_strdup(name), distance};
    }
}

static void look_for_near_names(struct function_point *point, const struct planned_module *module)
{
    vec_each (symbol, &module->symbols.symbols) {
        /* A library may have a million, and the run waits. */
        if (!module->is_executable && !strstr(symbol->name, point->last_part))
            continue;

        char *name = plain_name(symbol->name);
        offer_name(point, name);
        free(name);
    }
}

static size_t count_inlined(const struct function_point *point, struct planned_module *module)
{
    text_vec symbols = source_inlined_calls(names_source(&module->names), point->last_part);
    size_t count = 0;

    /* A function that is local to its file has no mangled name there to tell its scope. */
    vec_each (symbol, &symbols)
        count += !strcmp(*symbol, point->last_part) || is_named(point, *symbol);
    text_vec_free(&symbols);
    return count;
}

static const char *add_probe(struct planned_module *module, uint64_t entry, const char *name)
{
    const struct code_function *function = code_map_function_at(&module->map, entry);

    if (map_get(&module->protected_entries, entry))
        return "it is part of the C library, the unwinder or a sanitizer";
    if (!function)
        return "its code could not be followed";
    return function->obstacle
               ? function->obstacle
               : plan_add(&module->plan, &(struct probe_request){.function = function,
                                                                 .names = {name, name, NULL, 0},
                                                                 .coverage = COVERAGE_FUNCTIONS});
}

static void add_probes(struct function_points *points, struct planned_module *module)
{
    struct map taken = {0}; /* by entry: the index of its point, plus one */

    internals_find_protected(&module->protected_entries, &module->file, &module->symbols);
    plan_start(&module->plan, &module->map);
    vec_each (symbol, &module->symbols.symbols) {
        vec_each (point, &points->all) {
            uint32_t owner = map_get(&taken, symbol->start);

            if (!is_named(point, symbol->name) || (owner && &points->all.items[owner - 1] == point))
                continue;

            const char *reason = owner ? "it is the same code as another progress point"
                                       : add_probe(module, symbol->start, point->name);
            if (!owner)
                map_put(&taken, symbol->start, (uint32_t)(point - points->all.items) + 1);
            point->probe_count += !reason;
            if (reason && !point->refusal)
                point->refusal = must_format("it cannot be patched in %s: %s",
                                             basename(module->names.path), reason);
        }
    }
    plan_finish(&module->plan, NULL);
    map_free(&taken);
}

/* Says whether the module has a function of that name that may be patched. */
static bool survey(struct function_point *point, struct planned_module *module)
{
    bool is_there = false;

    /* No one means a function that is private to the C library. */
    vec_each (symbol, &module->symbols.symbols)
        if (!module->is_protected || symbol->binding != STB_LOCAL)
            is_there = is_there || is_named(point, symbol->name);
    if (module->is_protected) {
        if (is_there && !point->system_library)
            point->system_library = must_strdup(basename(module->names.path));
        return false;
    }
    if (is_there || module->is_executable)
        point->inlined_count += count_inlined(point, module);
    if (!is_there && !point->probe_count)
        look_for_near_names(point, module);
    return is_there;
}

int function_points_plan(struct function_points *points, struct planned_module *module,
                         const struct choice *choice, int fd, const char *path, bool is_executable)
{
    int status = choice_open_module(module, choice, fd, path, is_executable);
    bool has_any = false;

    if (status)
        return status;
    functions_load(&module->symbols, &module->file, &module->debug);
    vec_each (point, &points->all)
        has_any |= survey(point, module);
    if (!has_any)
        return 0;
    status = code_map_load(&module->map, &module->file, &module->debug, module->names.path);
    if (!status)
        add_probes(points, module);
    return status;
}

void function_points_pass_over(struct function_points *points, const char *path)
{
    if (!points->rewritten_path)
        points->rewritten_path = must_strdup(path);
}

static char *why_not_found(const struct function_point *point)
{
    text_vec names = {0};

    for (size_t distance = 0; distance <= farthest_near(point); distance++)
        for (size_t i = 0; i < NEAREST_NAMES; i++)
            if (point->nearest[i].name && point->nearest[i].distance == distance)
                vec_push(&names, point->nearest[i].name);

    char *list = text_join(&names, ", ");
    char *cause = point->system_library
                      ? must_format("it is in %s, which is never patched", point->system_library)
                      : must_strdup("no function in the program or its libraries has that name");
    char *why = must_format("%s%s%s%s", cause, names.count ? " (the nearest: " : "", list,
                            names.count ? ")" : "");
    free(cause);
    free(list);
    vec_free(&names);
    return why;
}

/* Allocates the reason, or gives NULL if all is well. */
static char *find_fault(const struct function_points *points, const struct function_point *point,
                        const char **fix)
{
    *fix = "name a larger function that is called as often, or " MARK_IT;
    if (point->refusal)
        return must_strdup(point->refusal);
    *fix = "declare it __attribute__((noinline)), name its caller, or " MARK_IT;
    if (point->inlined_count)
        return must_format("the compiler inlined it in %zu %s, where there is no call to count",
                           point->inlined_count, plural(point->inlined_count, "place", "places"));
    if (point->probe_count)
        return NULL;
    *fix = "name the function of the program that calls it";
    if (point->system_library)
        return why_not_found(point);
    *fix = "run the original file";
    if (points->rewritten_path)
        return must_format(
            "%s was rewritten with probes, and takes no more; it is in no other file",
            points->rewritten_path);
    *fix = "give --progress the name with its namespace and class, and no parameters; a function "
           "that is stripped, or inlined without -g, has no name";
    return why_not_found(point);
}

void function_points_explain(const struct function_points *points, struct catalog *catalog)
{
    vec_each (point, &points->all) {
        const char *fix;
        char *why = find_fault(points, point, &fix);
        char *what = must_format("%sthe progress point %s",
                                 point->probe_count ? "some visits to " : "", point->name);

        if (why)
            catalog_note(catalog, true, what, why, fix);
        free(what);
        free(why);
    }
}
