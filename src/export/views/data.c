/* A view for scripts. CSV has the columns that a row has in JSON; docs/views.md lists them. */
#include "export/json/run.h"
#include "export/json/values.h"
#include "export/views/sources.h"
#include "export/views/views.h"

#define SCHEMA 1
#define DUMP_FLAGS (JSON_ENCODE_ANY | JSON_REAL_PRECISION(15))

static json_t *row_of(const struct view_table *table, const struct view_row *row,
                      struct sources *sources)
{
    json_t *object = OBJECT(
        {"name", string(row->function->name)}, {"module", string(basename(row->function->module))},
        {"file", known_string(row->file)}, {"line", row->line ? count(row->line) : json_null()},
        {"self_s", seconds(row->self.ns)}, {"total_s", seconds(row->total_ns)},
        {"wait_s", table->profile->run->has_waits ? seconds(row->self.wait_ns) : json_null()},
        {"samples", count(row->self.samples)},
        {"share", real(view_percent(table, row->rank_ns) / 100)},
        {"is_inlined", json_boolean(row->is_inlined)});

    if (view_is_tree(table->choice.kind))
        json_object_set_new(object, "depth", count(row->depth));
    if (table->choice.kind == VIEW_LINES) {
        const char *source = sources_line(sources, row->file, row->line);

        json_object_set_new(object, "own_s", seconds(row->own_ns));
        json_object_set_new(object, "source", source ? string(source) : json_null());
    }
    return object;
}

void view_write_json(const struct view_table *table, FILE *out)
{
    const struct profile *profile = table->profile;
    struct sources sources = {.run = profile->run};
    text_vec names = text_split(VIEW_NAMES, " ");
    json_t *head = OBJECT(
        {"schema", json_integer(SCHEMA)}, {"view", string(*vec_at(&names, table->choice.kind))},
        {"function", known_string(table->choice.function)}, {"filter", json_of_filter(profile)},
        {"wall_s", profile->wall_ns ? seconds(profile->wall_ns) : json_null()},
        {"sampled_s", seconds(table->all_ns)}, {"samples", count(profile->health.samples)},
        {"complete", json_boolean(profile->health.is_complete)},
        {"rows_left_out", count(table->rows_left_out)});

    fputc('{', out);
    json_dumpf(head, out, DUMP_FLAGS | JSON_EMBED);
    fputs(",\n \"rows\": [", out);
    /* A row at a time, since there may be millions. */
    vec_each (row, &table->rows) {
        json_t *object = row_of(table, row, &sources);

        fputs(row == table->rows.items ? "\n  " : ",\n  ", out);
        json_dumpf(object, out, DUMP_FLAGS);
        json_decref(object);
    }
    fputs("\n ]\n}\n", out);
    json_decref(head);
    text_vec_free(&names);
    sources_free(&sources);
}

/* It uses up the object, and gives the number of cells. */
static size_t add_cells(const struct view_table *table, json_t *object, bool is_heading,
                        text_vec *cells)
{
    size_t before = cells->count;
    const char *key;
    json_t *value;

    if (table->profile->health.filter)
        json_object_set_new(object, "filter", json_of_filter(table->profile));
    json_object_foreach(object, key, value)
    {
        char *cell = is_heading              ? must_strdup(key)
                     : json_is_string(value) ? must_strdup(json_string_value(value))
                     : json_is_null(value)   ? must_strdup("")
                                             : json_dumps(value, DUMP_FLAGS);

        if (!cell)
            out_of_memory();
        vec_push(cells, cell);
    }
    json_decref(object);
    return cells->count - before;
}

size_t view_cells(const struct view_table *table, text_vec *cells)
{
    struct sources sources = {.run = table->profile->run};
    struct view_row any = {.function = table->profile->run->functions.items};
    size_t columns = add_cells(table, row_of(table, &any, &sources), true, cells);

    vec_each (row, &table->rows)
        add_cells(table, row_of(table, row, &sources), false, cells);
    sources_free(&sources);
    return columns;
}
