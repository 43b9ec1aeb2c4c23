#include "cli/instrument_lists.h"

#include <inttypes.h>
#include <string.h>

#include "base/error.h"
#include "base/files.h"
#include "base/output.h"
#include "base/strset.h"
#include "base/text.h"
#include "binary/patch/choice_rules.h"
#include "settings/source_file.h"

#define WIDEST_COLUMN 80

static const char *const list_names[LIST_COUNT] = {"available", "instrumented", "excluded",
                                                   "overlapping", "coverage"};

struct row {
    struct planned_module *module;
    const struct verdict *verdict;
    const char *module_name;
    char *name, *label;
    struct function_size size;
};

typedef VEC(struct row) rows;

static bool is_in(const struct listing *listing, enum function_list list,
                  const struct verdict *verdict)
{
    switch (list) {
    case LIST_AVAILABLE:
        return !verdict->is_unpatchable || listing->request->lists_all;
    case LIST_INSTRUMENTED:
        return verdict->is_timed;
    case LIST_EXCLUDED:
        return !verdict->is_timed && !verdict->is_covered;
    case LIST_OVERLAPPING:
        return verdict->function->overlaps;
    default:
        return verdict->is_covered;
    }
}

static int compare_rows(const void *left, const void *right)
{
    const struct row *a = left, *b = right;
    int order = strcmp(a->module_name, b->module_name);

    order = order ? order : strcmp(a->name, b->name);
    return order ? order : COMPARE(a->verdict->function->entry, b->verdict->function->entry);
}

static rows rows_of(const struct listing *listing, enum function_list list)
{
    rows all = {0};

    vec_each (module, listing->modules) {
        struct module_names *names = &(*module)->names;

        vec_each (verdict, &(*module)->verdicts)
            if (is_in(listing, list, verdict))
                vec_push(&all,
                         (struct row){*module, verdict, names_module(names, verdict->function),
                                      names_label(names, verdict->function,
                                                  (struct label_style){.is_brief = true}),
                                      names_label(names, verdict->function, names->style),
                                      rules_size_of(verdict->function)});
    }
    vec_sort(&all, compare_rows);
    return all;
}

static void rows_free(rows *all)
{
    vec_each (row, all) {
        free(row->name);
        free(row->label);
    }
    vec_free(all);
}

static void print_list(const struct listing *listing, enum function_list list, const char *style)
{
    rows all = rows_of(listing, list);
    const char *last_module = "", *gap = list == LIST_EXCLUDED ? " " : "";

    vec_each (row, &all) {
        const char *name = strchr(style, '+') ? row->label : row->name;
        const char *reason = *gap ? row->verdict->reason : "";

        if (!strncasecmp(style, "functions", strlen("functions")))
            text_print_line(stdout, "[%s] [%s][%" PRIu64 "]%s%s", list_names[list], name,
                            row->size.instructions, gap, reason);
        else if (strcasecmp(style, "modules") != 0)
            text_print_line(stdout, "[%s] [%s] --> [%s][%" PRIu64 "]%s%s", list_names[list],
                            row->module_name, name, row->size.instructions, gap, reason);
        else if (strcmp(row->module_name, last_module) != 0)
            text_print_line(stdout, "[%s] [%s]", list_names[list], row->module_name);
        last_module = row->module_name;
    }
    rows_free(&all);
}

void instrument_lists_print(const struct listing *listing)
{
    for (enum function_list list = 0; list < LIST_COUNT; list++)
        if (listing->request->printed[list])
            print_list(listing, list, listing->request->printed[list]);
    fflush(stdout);
}

static int widen(int width, const char *text)
{
    return MAX(width, (int)strnlen(text, WIDEST_COLUMN));
}

static void write_text(const rows *all, enum function_list list, FILE *out)
{
    bool has_reason = list == LIST_EXCLUDED;
    int module = widen(0, "Module"), name = widen(0, "Function"),
        label = has_reason ? widen(0, "FunctionSignature") : 0;

    vec_each (row, all) {
        module = widen(module, row->module_name);
        name = widen(name, row->name);
        label = has_reason ? widen(label, row->label) : 0;
    }
    fprintf(out, "%14s %14s %14s %6s %7s %10s  %-*s  %-*s  %-*s%s\n", "StartAddress",
            "AddressRange", "#Instructions", "Ratio", "Linkage", "Visibility", module, "Module",
            name, "Function", label, "FunctionSignature", has_reason ? "  Reason" : "");
    vec_each (row, all) {
        const struct code_function *function = row->verdict->function;

        text_print_line(
            out, "%#14" PRIx64 " %14" PRIu64 " %14" PRIu64 " %6.2f %7s %10s  %-*s  %-*s  %-*s%s%s",
            function->entry, row->size.bytes, row->size.instructions,
            row->size.instructions ? (double)row->size.bytes / (double)row->size.instructions : 0,
            rules_linkage_of(function), rules_visibility_of(function), module, row->module_name,
            name, row->name, label, row->label, has_reason ? "  " : "",
            has_reason ? row->verdict->reason : "");
    }
}

static json_t *heuristics_of(const struct listing *listing, const struct row *row)
{
    /* Each holds if either of its rules applies. */
    static const struct {
        const char *name;
        enum rule_id rules[2];
    } tests[] = {
        {"is_internal_constrained", {RULE_PROTECTED, RULE_INTERNAL_LIBRARY}},
        {"is_module_constrained", {RULE_INTERNAL_SOURCE, RULE_INTERNAL_SOURCE}},
        {"is_routine_constrained", {RULE_INTERNAL_NAME, RULE_INTERNAL_NAME}},
        {"is_user_restricted", {RULE_MODULE_RESTRICTED_AWAY, RULE_RESTRICTED_AWAY}},
        {"is_user_included", {RULE_MODULE_INCLUDED, RULE_INCLUDED}},
        {"contains_user_callsite", {RULE_CALLER, RULE_CALLER}},
        {"is_user_excluded", {RULE_MODULE_EXCLUDED, RULE_EXCLUDED}},
        {"is_dynamic_callsite_forced", {RULE_DYNAMIC_CALLS, RULE_DYNAMIC_CALLS}},
        {"is_linkage_constrained", {RULE_LINKAGE, RULE_LINKAGE}},
        {"is_visibility_constrained", {RULE_VISIBILITY, RULE_VISIBILITY}},
        {"is_address_range_constrained", {RULE_FEW_BYTES, RULE_FEW_BYTES_WITH_LOOP}},
        {"is_num_instructions_constrained",
         {RULE_FEW_INSTRUCTIONS, RULE_FEW_INSTRUCTIONS_WITH_LOOP}},
        {"is_instruction_constrained", {RULE_INSTRUCTION, RULE_INSTRUCTION}},
        {"is_loop_address_range_constrained", {RULE_FEW_BYTES_WITH_LOOP, RULE_FEW_BYTES_WITH_LOOP}},
        {"is_loop_num_instructions_constrained",
         {RULE_FEW_INSTRUCTIONS_WITH_LOOP, RULE_FEW_INSTRUCTIONS_WITH_LOOP}},
    };
    const struct verdict *verdict = row->verdict;
    const struct code_function *function = verdict->function;
    bool can_patch = !verdict->is_unpatchable;
    json_t *all = json_pack("{s:b, s:b, s:b, s:b, s:b, s:b, s:b, s:b, s:b}", "should_instrument",
                            verdict->is_timed, "should_coverage_instrument", verdict->is_covered,
                            "is_instrumentable", can_patch, "can_instrument_entry", can_patch,
                            "can_instrument_exit", can_patch, "contains_dynamic_callsites",
                            function->has_indirect_calls, "is_overlapping_constrained",
                            function->overlaps && !can_patch, "is_entry_trap_constrained", false,
                            "is_exit_trap_constrained", false);

    for (size_t i = 0; i < ARRAY_SIZE(tests); i++) {
        const enum rule_id *pair = tests[i].rules;

        json_object_set_new(
            all, tests[i].name,
            json_boolean(rule_applies(pair[0], listing->choice, row->module, function) ||
                         (pair[1] != pair[0] &&
                          rule_applies(pair[1], listing->choice, row->module, function))));
    }
    return all;
}

static json_t *signature_of(const struct row *row)
{
    struct signature signature = names_signature(&row->module->names, row->verdict->function);
    const struct source_declaration *declared = &signature.declared;
    json_t *object =
        json_pack("{s:b, s:b, s:b, s:{s:i, s:i}, s:{s:i, s:i}, s:o, s:o, s:o, s:o, s:o}", "loop",
                  false, "info_beg", declared->line != 0, "info_end", false, "row", "first",
                  (int)declared->line, "second", 0, "col", "first", 0, "second", 0, "return",
                  source_json_text(declared->result ? declared->result : ""), "name",
                  source_json_text(signature.name), "params",
                  source_json_text(declared->parameters ? declared->parameters : ""), "file",
                  source_json_text(declared->file ? basename(declared->file) : ""), "signature",
                  source_json_text(row->label));

    signature_free(&signature);
    return object;
}

/* Adds what comes of a walk through the instructions. */
static void add_code(json_t *object, const struct listing *listing, const struct row *row)
{
    const struct code_function *function = row->verdict->function;
    json_t *blocks = json_array();
    int calls = 0, returns = 0, branches = 0, block_count = 0;

    vec_each (instruction, &function->instructions) {
        bool starts_block = instruction->flags & STARTS_BLOCK || !block_count;

        if (instruction->flags & IS_PADDING)
            continue;
        block_count += starts_block;
        calls += instruction->flow == FLOW_CALL;
        returns += instruction->flow == FLOW_RETURN;
        branches += instruction->flow != FLOW_NEXT && instruction->flow != FLOW_CALL &&
                    instruction->flow != FLOW_RETURN && instruction->flow != FLOW_STOP;
        if (!listing->request->lists_instructions)
            continue;

        char *text = code_map_disassemble(&row->module->map, instruction);
        if (starts_block)
            json_array_append_new(blocks, json_array());
        json_array_append_new(json_array_get(blocks, (size_t)block_count - 1),
                              source_json_text(text));
        free(text);
    }
    json_object_set_new(object, "num_basic_blocks", json_integer(block_count));
    json_object_set_new(object, "instruction_breakdown",
                        json_pack("{s:i, s:i, s:i, s:i}", "function_call", calls, "return", returns,
                                  "branch", branches, "no_category",
                                  (int)row->size.instructions - calls - returns - branches));
    if (listing->request->lists_instructions)
        json_object_set(object, "instructions", blocks);
    json_decref(blocks);
}

static json_t *json_of(const struct listing *listing, const struct row *row)
{
    const struct code_function *function = row->verdict->function;
    code_loops loops = code_loops_find(&row->module->map, function);
    json_t *object = json_pack(
        "{s:o, s:I, s:I, s:o, s:o, s:o, s:o, s:s, s:s, s:s, s:i, s:o}", "start_address",
        json_sprintf("0x%" PRIx64, function->entry), "address_range", (json_int_t)row->size.bytes,
        "num_instructions", (json_int_t)row->size.instructions, "module",
        source_json_text(row->module_name), "function", source_json_text(row->name), "binary",
        source_json_text(row->module->names.path), "signature", signature_of(row), "reason",
        row->verdict->reason, "linkage", rules_linkage_of(function), "visibility",
        rules_visibility_of(function), "num_outer_loops", (int)loops.count, "heuristics",
        heuristics_of(listing, row));

    add_code(object, listing, row);
    code_loops_free(&loops);
    return object;
}

/* Without a name, it is that item of an array. */
static void write_element(FILE *out, const char *name, size_t index, json_t *value)
{
    char numbered[32];
    const char *key;
    json_t *member;
    size_t at;

    snprintf(numbered, sizeof(numbered), "value%zu", index);
    fprintf(out, "<%s>", name ? name : numbered);
    json_object_foreach(value, key, member) write_element(out, key, 0, member);
    json_array_foreach(value, at, member) write_element(out, NULL, at, member);
    if (json_is_string(value)) {
        char *text = text_for_terminal(json_string_value(value));

        for (const char *letter = text; *letter; letter++)
            fprintf(out, strchr("<>&", *letter) ? "&#%d;" : "%c", *letter);
        free(text);
    } else if (json_is_number(value) || json_is_boolean(value)) {
        json_dumpf(value, out, JSON_ENCODE_ANY);
    }
    fprintf(out, "</%s>", name ? name : numbered);
}

/* Twice as fast as json_dumpf, which writes each token by itself. */
static void write_json(FILE *out, const json_t *value)
{
    char *text = json_dumps(value, 0);

    if (!text)
        out_of_memory();
    fputs(text, out);
    free(text);
}

/* One function on each line. */
static void write_tree(const struct listing *listing, const rows *all, const char *name,
                       bool is_xml, FILE *out)
{
    fprintf(out,
            is_xml ? "<?xml version=\"1.0\" encoding=\"utf-8\"?>\n<timemory_xml><rocprofsys>"
                     "<%s_module_functions><module_functions>\n"
                   : "{\"rocprofsys\": {\"%s_module_functions\": {\"module_functions\": [\n",
            name);
    for (size_t i = 0; i < all->count; i++) {
        json_t *object = json_of(listing, &all->items[i]);

        if (is_xml)
            write_element(out, NULL, i, object);
        else
            write_json(out, object);
        fputs(is_xml || i + 1 == all->count ? "\n" : ",\n", out);
        json_decref(object);
    }
    if (is_xml)
        fprintf(out, "</module_functions></%s_module_functions></rocprofsys></timemory_xml>\n",
                name);
    else
        fputs("]}}}\n", out);
}

static bool wants_format(const struct instrument_request *request, const char *format)
{
    vec_each (given, &request->formats)
        if (!strcasecmp(*given, format))
            return true;
    return !request->formats.count && strcmp(format, "xml") != 0;
}

static int write_file(const struct listing *listing, const rows *all, enum function_list list,
                      const char *path)
{
    struct output output;
    int status = output_open(&output, path);

    if (status)
        return error_set(-status, "cannot write %s: %s; give --print-dir another folder", path,
                         strerror(-status));
    if (text_ends_with(path, ".txt"))
        write_text(all, list, output.stream);
    else
        write_tree(listing, all, list_names[list], text_ends_with(path, ".xml"), output.stream);
    return output_close(&output, 0);
}

int instrument_lists_write(const struct listing *listing, const char *folder, text_vec *written)
{
    static const char *const formats[] = {"txt", "json", "xml"};
    int status = 0;

    folder_create(folder);
    for (enum function_list list = 0;
         !status && list < (listing->choice->coverage ? LIST_COUNT : LIST_COVERAGE); list++) {
        rows all = rows_of(listing, list);

        for (size_t i = 0; !status && i < ARRAY_SIZE(formats); i++) {
            if (!wants_format(listing->request, formats[i]))
                continue;
            vec_push(written, must_format("%s/%s.%s", folder, list_names[list], formats[i]));
            status = write_file(listing, &all, list, *vec_last(written));
        }
        rows_free(&all);
    }
    return status;
}
