#include "cli/stat_lists.h"

#include <string.h>

#include "base/error.h"
#include "cli/table.h"
#include "devices/groups/group.h"
#include "export/json/values.h"
#include "recorder/gpu_counting.h"

#define WIDEST_LINE 160
#define MAX_HEADINGS 8

/* One for each kind of GPU that is here, or with none, for each vendor. */
struct kind {
    const struct counting_family *family;
    struct counting_gpu *gpu; /* NULL if there is none */
};

typedef VEC(struct kind) kind_vec;

static const char *architecture_of(const struct kind *kind)
{
    return kind->gpu ? kind->gpu->architecture : "";
}

static kind_vec kinds_of(const counting_gpus *gpus)
{
    kind_vec kinds = {0};

    vec_each (gpu, gpus) {
        bool is_new = true;

        vec_each (kind, &kinds)
            is_new &= strcmp(architecture_of(kind), gpu->architecture) != 0;
        if (is_new)
            vec_push(&kinds, (struct kind){gpu->family, gpu});
    }
    for (size_t i = 0; !gpus->count && i < ARRAY_SIZE(COUNTING_FAMILIES); i++)
        vec_push(&kinds, (struct kind){COUNTING_FAMILIES[i], NULL});
    return kinds;
}

static void add_row(struct table *table, const char *const cells[MAX_HEADINGS])
{
    for (size_t i = 0; i < table->columns; i++)
        vec_push(&table->cells, must_strdup(cells[i] ? cells[i] : ""));
}

/* In JSON, the headings are the keys. Frees the table. */
static void put_list(struct table *table, const char *name, const struct stat_request *request,
                     FILE *out)
{
    if (request->is_json) {
        json_t *rows = json_array(), *root = OBJECT({"schema", count(1)}, {name, rows});

        for (size_t i = table->columns; i < table->cells.count; i++) {
            if (i % table->columns == 0)
                json_array_append_new(rows, json_object());
            json_object_set_new(json_array_get(rows, json_array_size(rows) - 1),
                                table->cells.items[i % table->columns],
                                string(table->cells.items[i]));
        }
        json_dumpf(root, out, JSON_INDENT(1));
        fputc('\n', out);
        json_decref(root);
    } else {
        table_print(table,
                    &(struct table_style){.separator = request->layout.is_csv ? "," : NULL,
                                          .widest_line = WIDEST_LINE},
                    out);
    }
    text_vec_free(&table->cells);
}

static void list_groups(const kind_vec *kinds, const struct stat_request *request, FILE *out)
{
    struct table table = {.columns = 3};

    add_row(&table, (const char *[MAX_HEADINGS]){"name", "gpu", "description"});
    vec_each (kind, kinds) {
        group_vec groups = groups_list(kind->family->folder, architecture_of(kind));
        char *gpu = must_format("%s%s%s", kind->family->vendor, kind->gpu ? " " : "",
                                architecture_of(kind));

        vec_each (group, &groups) {
            add_row(&table, (const char *[MAX_HEADINGS]){group->name, gpu, group->summary});
            group_free(group);
        }
        vec_free(&groups);
        free(gpu);
    }
    put_list(&table, "groups", request, out);
}

static int list_events(const kind_vec *kinds, const struct stat_request *request, FILE *out)
{
    struct table table = {.columns = 4};
    int status = 0;

    add_row(&table, (const char *[MAX_HEADINGS]){"name", "gpu", "block", "description"});
    vec_each (kind, kinds) {
        counter_infos counters = {0};

        status = status ? status : counting_list(kind->gpu, &counters);
        vec_each (counter, &counters)
            if (strcasestr(counter->name, request->event_pattern))
                add_row(&table, (const char *[MAX_HEADINGS]){counter->name, architecture_of(kind),
                                                             counter->block, counter->description});
        vec_free(&counters);
    }
    if (!status && table.cells.count == table.columns)
        status = error_set(ENOENT, "no event has '%s' in its name; sonde stat -e lists them all",
                           request->event_pattern);
    if (!status)
        put_list(&table, "events", request, out);
    text_vec_free(&table.cells);
    return status;
}

static void put_group(const struct group *group, const struct kind *kind, FILE *out)
{
    text_vec lines = text_split(group->description ? group->description : "", "\n");

    text_print_line(out, "Group %s for %s%s%s: %s", group->name, kind->family->vendor,
                    kind->gpu ? " " : "", architecture_of(kind), group->summary);
    if (group->path && *group->path)
        text_print_line(out, "  from %s", group->path);
    vec_each (column, &group->columns) {
        if (column->kind == COLUMN_DERIVED)
            text_print_line(out, "  %s = %s", column->name, column->formula);
        else
            text_print_line(out, "  %-8s %s", column->variable, column->name);
    }
    fputc('\n', out);
    vec_each (line, &lines)
        text_print_line(out, "%s", *line);
    vec_each (warning, &group->warnings)
        text_print_line(out, "warning: %s", *warning);
    fputc('\n', out);
    text_vec_free(&lines);
}

static int describe_group(const kind_vec *kinds, const char *name, FILE *out)
{
    bool is_found = false;
    int status = 0;

    if (!*name)
        return error_set(EINVAL, "-H needs a group, as in sonde stat -H -g MEM");
    vec_each (kind, kinds) {
        struct group group;

        status = group_load(&group, name, kind->family->folder, architecture_of(kind));
        if (status)
            continue;
        is_found = true;
        put_group(&group, kind, out);
        group_free(&group);
    }
    return is_found ? 0 : status;
}

int stat_lists_print(const struct stat_request *request, const struct settings *settings, FILE *out)
{
    struct counting_search search = gpu_counting_search(settings);
    int status = counting_find(&search);
    kind_vec kinds = kinds_of(&search.gpus);

    if (request->wants_groups) {
        list_groups(&kinds, request, out);
        status = 0;
    } else if (request->wants_group_help) {
        status = describe_group(&kinds, setting_text(settings, SETTING_GPU_COUNTER_GROUP), out);
    } else if (!status) {
        status = list_events(&kinds, request, out);
    }
    vec_free(&kinds);
    vec_free(&search.gpus);
    text_vec_free(&search.troubles);
    return status;
}
