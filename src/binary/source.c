#include "binary/source.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <string.h>

#include "base/hash.h"
#include "base/search.h"
#include "binary/debug_sections.h"
#include "binary/demangle.h"
#include "binary/type_names.h"

#define MAX_NESTING 200

/* libdw's own searches need .debug_aranges, which clang leaves out, and walk a whole unit each
 * time. */
struct range {
    uint64_t start, end;
    size_t index;
};

typedef VEC(struct range) range_vec;

struct unit {
    Dwarf_Die root, contents; /* they differ when the contents are in a .dwo file */
    bool is_indexed;
    VEC(Dwarf_Die) functions;
    range_vec ranges;
};

struct source {
    debug_sections sections;
    Dwarf *dwarf;
    VEC(struct unit) units;
    range_vec ranges;
};

static bool add_ranges(range_vec *ranges, Dwarf_Die *die, size_t index)
{
    size_t before = ranges->count;
    Dwarf_Addr base, start, end;

    /* Code that the linker threw away is left at address 0 or 1. */
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
        if (start > 1 && start < end)
            vec_push(ranges, (struct range){start, end, index});
    return ranges->count > before;
}

static int compare_ranges(const void *a, const void *b)
{
    return COMPARE(((const struct range *)a)->start, ((const struct range *)b)->start);
}

static int compare_address(const void *address, const void *item)
{
    const struct range *range = item;

    return *(const uint64_t *)address < range->start ? -1
                                                     : *(const uint64_t *)address >= range->end;
}

static const struct range *find_range(const range_vec *ranges, uint64_t address)
{
    return ranges->count ? bsearch(&address, ranges->items, ranges->count, sizeof(struct range),
                                   compare_address)
                         : NULL;
}

struct source *source_open(const struct elf_file *file)
{
    if (!file->elf)
        return NULL;

    struct source *source = must_calloc(1, sizeof(*source));
    source->sections = debug_sections_prepare(file);

    Dwarf *dwarf = source->dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
    Dwarf_Die root;
    for (Dwarf_CU *cu = NULL; dwarf && !dwarf_get_units(dwarf, cu, &cu, NULL, NULL, &root, NULL);)
        if (add_ranges(&source->ranges, &root, source->units.count))
            vec_push(&source->units, (struct unit){.root = root});
    vec_sort(&source->ranges, compare_ranges);
    if (source->units.count)
        return source;
    source_close(source);
    return NULL;
}

void source_close(struct source *source)
{
    if (!source)
        return;
    vec_each (unit, &source->units) {
        vec_free(&unit->functions);
        vec_free(&unit->ranges);
    }
    vec_free(&source->units);
    vec_free(&source->ranges);
    dwarf_end(source->dwarf);
    debug_sections_restore(&source->sections);
    free(source);
}

static void index_functions(struct unit *unit, Dwarf_Die *parent, int depth)
{
    Dwarf_Die die;

    if (depth > MAX_NESTING || dwarf_child(parent, &die))
        return;
    do {
        int tag = dwarf_tag(&die);

        if (tag == DW_TAG_subprogram && add_ranges(&unit->ranges, &die, unit->functions.count))
            vec_push(&unit->functions, die);
        if (tag == DW_TAG_subprogram || tag == DW_TAG_namespace || tag == DW_TAG_module ||
            tag == DW_TAG_lexical_block || tag == DW_TAG_structure_type || tag == DW_TAG_class_type)
            index_functions(unit, &die, depth + 1);
    } while (!dwarf_siblingof(&die, &die));
}

static void index_unit(struct unit *unit)
{
    uint8_t type = 0;

    if (dwarf_cu_info(unit->root.cu, NULL, &type, NULL, &unit->contents, NULL, NULL, NULL) ||
        type != DW_UT_skeleton || !unit->contents.cu)
        unit->contents = unit->root;
    index_functions(unit, &unit->contents, 0);
    vec_sort(&unit->ranges, compare_ranges);
    unit->is_indexed = true;
}

static char *name_of(Dwarf_Die *function)
{
    static const unsigned names[] = {DW_AT_linkage_name, DW_AT_MIPS_linkage_name};
    Dwarf_Attribute attribute;

    /* A linkage name that is not mangled, such as glibc's __GI_read, says less than the plain one.
     */
    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        const char *name = dwarf_formstring(dwarf_attr_integrate(function, names[i], &attribute));

        if (name && name[0] == '_' && (name[1] == 'Z' || name[1] == 'R'))
            return demangle(name);
    }
    return dwarf_diename(function) ? must_strdup(dwarf_diename(function)) : NULL;
}

static void find_inlined(Dwarf_Die *parent, const char *name, text_vec *symbols, int depth)
{
    size_t size = strlen(name);
    Dwarf_Attribute attribute;
    Dwarf_Die die;

    if (depth > MAX_NESTING || dwarf_child(parent, &die))
        return;
    do {
        const char *own = dwarf_tag(&die) == DW_TAG_inlined_subroutine ? dwarf_diename(&die) : NULL;

        if (own && !strncmp(own, name, size) && (!own[size] || own[size] == '<')) {
            const char *symbol =
                dwarf_formstring(dwarf_attr_integrate(&die, DW_AT_linkage_name, &attribute));

            vec_push(symbols, must_strdup(symbol ? symbol : name));
        }
        find_inlined(&die, name, symbols, depth + 1);
    } while (!dwarf_siblingof(&die, &die));
}

text_vec source_inlined_calls(struct source *source, const char *name)
{
    text_vec symbols = {0};

    for (size_t i = 0; source && i < source->units.count; i++) {
        struct unit *unit = &source->units.items[i];

        if (!unit->is_indexed)
            index_unit(unit);
        vec_each (function, &unit->functions) {
            const char *own = dwarf_diename(function);

            /* A function that gcc has split and joined again is described as inlined in itself. */
            if (!own || strcmp(own, name) != 0)
                find_inlined(function, name, &symbols, 0);
        }
    }
    return symbols;
}

/* The file that an attribute such as DW_AT_decl_file names, or NULL. */
static const char *file_of(struct unit *unit, Dwarf_Die *die, unsigned name)
{
    Dwarf_Die root = unit->root;
    Dwarf_Attribute attribute;
    Dwarf_Files *files;
    Dwarf_Word file;

    if (dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &file))
        return NULL;
    /* After link-time optimisation, the declaration is in another unit. */
    if (attribute.cu != unit->contents.cu)
        dwarf_cu_die(attribute.cu, &root, NULL, NULL, NULL, NULL, NULL, NULL);
    return dwarf_getsrcfiles(&root, &files, NULL) ? NULL : dwarf_filesrc(files, file, NULL, NULL);
}

static uint32_t number_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number;

    return dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &number) ? 0
                                                                                 : (uint32_t)number;
}

/* Without the folder, which each unit may spell in its own way for one header. */
static uint32_t identity_of(struct unit *unit, Dwarf_Die *function)
{
    const char *path = dwarf_hasattr_integrate(function, DW_AT_external)
                           ? NULL
                           : file_of(unit, function, DW_AT_decl_file);
    uint64_t seed = path ? hash_word(number_of(function, DW_AT_decl_line)) : 0;

    return path ? (uint32_t)hash_bytes(basename(path), strlen(basename(path)), seed) : 0;
}

static void set_place(struct source_frame *frame, struct unit *unit, const char *file,
                      uint64_t line)
{
    Dwarf_Attribute attribute;
    const char *folder = dwarf_formstring(dwarf_attr(&unit->root, DW_AT_comp_dir, &attribute));

    if (!file)
        return;
    frame->file = *file != '/' && folder && *folder == '/' ? must_format("%s/%s", folder, file)
                                                           : must_strdup(file);
    frame->line = (uint32_t)line;
}

static void set_call_place(struct source_frame *caller, struct unit *unit, Dwarf_Die *inlined)
{
    Dwarf_Attribute attribute;
    Dwarf_Word file, line = 0;
    Dwarf_Files *files;

    dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &line);
    if (!dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &attribute), &file) &&
        !dwarf_getsrcfiles(&unit->root, &files, NULL))
        set_place(caller, unit, dwarf_filesrc(files, file, NULL, NULL), line);
}

/* Moves `scope` to its child that holds the address. */
static bool descend(Dwarf_Die *scope, uint64_t address)
{
    Dwarf_Die child;

    if (dwarf_child(scope, &child))
        return false;
    do {
        int tag = dwarf_tag(&child);

        if ((tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) &&
            dwarf_haspc(&child, address) > 0) {
            *scope = child;
            return true;
        }
    } while (!dwarf_siblingof(&child, &child));
    return false;
}

static void set_declaration(struct source_frame *frame, struct unit *unit, Dwarf_Die *function)
{
    struct source_frame place = {0};

    set_place(&place, unit, file_of(unit, function, DW_AT_decl_file),
              number_of(function, DW_AT_decl_line));
    frame->declared_file = place.file;
    frame->declared_line = place.line;
}

static void add_inlined(struct unit *unit, Dwarf_Die scope, uint64_t address, source_frames *frames)
{
    vec_last(frames)->name = name_of(&scope);
    vec_last(frames)->identity = identity_of(unit, &scope);
    set_declaration(vec_last(frames), unit, &scope);
    for (int depth = 0; depth < MAX_NESTING && descend(&scope, address); depth++) {
        if (dwarf_tag(&scope) != DW_TAG_inlined_subroutine)
            continue;

        /* gcc splits a function, and then inlines the one part in the other. */
        char *name = name_of(&scope);
        if (name && vec_last(frames)->name && !strcmp(name, vec_last(frames)->name)) {
            free(name);
            continue;
        }
        set_call_place(vec_last(frames), unit, &scope);
        vec_push(frames, (struct source_frame){.name = name ? name : must_strdup("[inlined code]"),
                                               .identity = identity_of(unit, &scope)});
        set_declaration(vec_last(frames), unit, &scope);
    }
}

static struct unit *unit_at(struct source *source, uint64_t address)
{
    const struct range *range = source ? find_range(&source->ranges, address) : NULL;

    return range ? &source->units.items[range->index] : NULL;
}

static Dwarf_Die *function_at(struct unit *unit, uint64_t address)
{
    if (!unit->is_indexed)
        index_unit(unit);

    const struct range *range = find_range(&unit->ranges, address);
    return range ? &unit->functions.items[range->index] : NULL;
}

/* gcc lists its switches, of which the last -O stands. A link-time unit has only the linker's. */
static enum code_build build_by_switches(const char *producer)
{
    const char *level = NULL;

    for (const char *at = producer; (at = strstr(at, " -O")); at++)
        level = at + 3;
    if (level)
        return *level == '0' ? BUILD_UNOPTIMISED : BUILD_OPTIMISED;
    return strstr(producer, " -g") && !strstr(producer, "GIMPLE") ? BUILD_UNOPTIMISED
                                                                  : BUILD_UNKNOWN;
}

/* clang lists none. In DWARF 5 it describes a function's calls exactly when it optimises. */
static enum code_build build_by_calls(struct unit *unit, Dwarf_Die *function)
{
    Dwarf_Half version = 0;

    if (dwarf_hasattr(function, DW_AT_call_all_calls) ||
        dwarf_hasattr(function, DW_AT_GNU_all_call_sites))
        return BUILD_OPTIMISED;
    dwarf_cu_info(unit->contents.cu, &version, NULL, NULL, NULL, NULL, NULL, NULL);
    /* With line tables alone, a function has no frame base, and nothing can be told. */
    return version >= 5 && dwarf_hasattr(function, DW_AT_frame_base) ? BUILD_UNOPTIMISED
                                                                     : BUILD_UNKNOWN;
}

static enum code_build build_of(struct unit *unit, Dwarf_Die *function)
{
    Dwarf_Attribute attribute;
    const char *producer =
        dwarf_formstring(dwarf_attr(&unit->contents, DW_AT_producer, &attribute));

    if (!producer || !function)
        return BUILD_UNKNOWN;
    if (!strncmp(producer, "GNU ", 4))
        return build_by_switches(producer);
    return strstr(producer, "clang version") && !strstr(producer, "rustc")
               ? build_by_calls(unit, function)
               : BUILD_UNKNOWN;
}

void source_describe(struct source *source, uint64_t address, source_frames *frames)
{
    struct unit *unit = unit_at(source, address);

    vec_push(frames, (struct source_frame){.build = BUILD_WITHOUT_DEBUG_INFO});
    if (!unit)
        return;

    Dwarf_Die *function = function_at(unit, address);
    vec_last(frames)->build = build_of(unit, function);
    if (function)
        add_inlined(unit, *function, address, frames);

    Dwarf_Line *row = dwarf_getsrc_die(&unit->root, address);
    int line = 0;
    if (row && !dwarf_lineno(row, &line))
        set_place(vec_last(frames), unit, dwarf_linesrc(row, NULL, NULL), (uint64_t)line);
}

void source_frames_free(source_frames *frames)
{
    vec_each (frame, frames) {
        free(frame->name);
        free(frame->file);
        free(frame->declared_file);
    }
    vec_free(frames);
}

static void add_inlined_ranges(Dwarf_Die *scope, range_vec *ranges, int depth)
{
    Dwarf_Die child;

    if (depth > MAX_NESTING || dwarf_child(scope, &child))
        return;
    do {
        int tag = dwarf_tag(&child);

        if (tag != DW_TAG_inlined_subroutine && tag != DW_TAG_lexical_block)
            continue;
        add_ranges(ranges, &child, 0);
        add_inlined_ranges(&child, ranges, depth + 1);
    } while (!dwarf_siblingof(&child, &child));
}

static uint64_t row_address(Dwarf_Lines *rows, size_t index)
{
    Dwarf_Addr address;

    return dwarf_lineaddr(dwarf_onesrcline(rows, index), &address) ? UINT64_MAX : address;
}

static void add_rows(struct unit *unit, uint64_t start, uint64_t end, code_addresses *changes)
{
    Dwarf_Lines *rows;
    size_t count;

    if (dwarf_getsrclines(&unit->root, &rows, &count))
        return;
    for (size_t at = search_first(i, count, row_address(rows, i) >= start);
         at < count && row_address(rows, at) < end; at++)
        vec_push(changes, row_address(rows, at));
}

void source_add_changes(struct source *source, uint64_t start, uint64_t end,
                        code_addresses *changes)
{
    struct unit *unit = unit_at(source, start);
    Dwarf_Die *function = unit ? function_at(unit, start) : NULL;
    range_vec ranges = {0};

    if (unit)
        add_rows(unit, start, end, changes);
    if (function)
        add_inlined_ranges(function, &ranges, 0);
    vec_each (range, &ranges) {
        if (range->start > start && range->start < end)
            vec_push(changes, range->start);
        if (range->end > start && range->end < end)
            vec_push(changes, range->end);
    }
    vec_free(&ranges);
}

const char *source_unit_at(struct source *source, uint64_t address)
{
    struct unit *unit = unit_at(source, address);
    const char *name = unit ? dwarf_diename(&unit->root) : NULL;

    if (!unit || (name && strcmp(name, "<artificial>") != 0))
        return name;

    /* Split and link-time optimised units have no name here, so the function must be found. */
    Dwarf_Die *function = function_at(unit, address);
    return function ? file_of(unit, function, DW_AT_decl_file) : NULL;
}

struct source_place source_place_at(struct source *source, uint64_t address)
{
    struct unit *unit = unit_at(source, address);
    Dwarf_Die *function = unit ? function_at(unit, address) : NULL;
    Dwarf_Die scope = function ? *function : (Dwarf_Die){0};

    for (int depth = 0; function && depth < MAX_NESTING && descend(&scope, address); depth++)
        if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine)
            return (struct source_place){file_of(unit, &scope, DW_AT_call_file),
                                         number_of(&scope, DW_AT_call_line),
                                         number_of(&scope, DW_AT_call_column)};

    Dwarf_Line *row = unit ? dwarf_getsrc_die(&unit->root, address) : NULL;
    int line = 0, column = 0;
    if (!row || dwarf_lineno(row, &line) || dwarf_linecol(row, &column))
        return (struct source_place){0};
    return (struct source_place){dwarf_linesrc(row, NULL, NULL), (uint32_t)line, (uint32_t)column};
}

struct source_declaration source_declaration_at(struct source *source, uint64_t address)
{
    struct unit *unit = unit_at(source, address);
    Dwarf_Die *function = unit ? function_at(unit, address) : NULL;
    struct source_frame place = {0};

    if (!function)
        return (struct source_declaration){0};
    set_declaration(&place, unit, function);
    return (struct source_declaration){place.declared_file, type_name_of(function),
                                       type_names_of_parameters(function), place.declared_line};
}

void source_declaration_free(struct source_declaration *declaration)
{
    free(declaration->file);
    free(declaration->result);
    free(declaration->parameters);
}
