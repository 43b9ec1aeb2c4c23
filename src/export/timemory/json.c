/* A profile in timemory's two JSON layouts, written as a stream with a line for each node. */
#include <ctype.h>
#include <inttypes.h>
#include <math.h>

#include "base/hash.h"
#include "base/text.h"
#include "export/json/text.h"
#include "export/timemory/table.h"

const char *const figure_keys[FIGURE_COUNT] = {
    [FIGURE_SUM] = "sum", [FIGURE_MEAN] = "mean",     [FIGURE_MIN] = "min",
    [FIGURE_MAX] = "max", [FIGURE_STDDEV] = "stddev", [FIGURE_SQUARES] = "sqr"};

/* Never 0, which marks a node that readers skip, and within what every parser takes. */
uint64_t timemory_hash(const char *name)
{
    return hash_bytes(name, strlen(name), 0) >> 1 | 1;
}

/* With a point or an exponent even when whole, so that readers give a column one type. */
static void write_real(FILE *out, double value)
{
    char text[32];

    snprintf(text, sizeof(text), "%.15g", value);
    if (isfinite(value))
        fprintf(out, "%s%s", text, strpbrk(text, ".e") ? "" : ".0");
    else
        fputs("null", out);
}

/* A member is one value, or a list with a value for each metric. */
static void open_item(FILE *out, const struct table *table, const char *key, size_t column)
{
    if (column)
        fputs(", ", out);
    else
        fprintf(out, ", \"%s\": %s", key, component_has_lists(table->component) ? "[" : "");
}

static void close_items(FILE *out, const struct table *table)
{
    fputs(component_has_lists(table->component) ? "]" : "", out);
}

/* Either half of a row's cells. */
struct side {
    const struct cell *cells;
    bool is_exclusive;
};

static const struct figures *figures_in(struct side side, size_t column)
{
    return side.is_exclusive ? &side.cells[column].exclusive : &side.cells[column].inclusive;
}

/* A figure that no metric has is left out, unless it is the sum. */
static void write_figure(FILE *out, const struct table *table, struct side side, const char *key,
                         enum figure figure)
{
    bool is_known = figure == FIGURE_SUM;

    for (size_t i = 0; i < table->columns.count; i++)
        is_known |= !isnan(figures_in(side, i)->of[figure]);
    if (!is_known)
        return;
    for (size_t i = 0; i < table->columns.count; i++) {
        open_item(out, table, key, i);
        write_real(out, figures_in(side, i)->of[figure]);
    }
    close_items(out, table);
}

/* The sum in ns, bytes or events. */
static void write_raw(FILE *out, const struct table *table, struct side side, const char *key)
{
    for (size_t i = 0; i < table->columns.count; i++) {
        const struct timemory_column *column = &table->columns.items[i];
        enum quantity quantity = column->metric.quantity;
        double raw = figures_in(side, i)->of[FIGURE_SUM] * column->unit_value;

        open_item(out, table, key, i);
        if (!isfinite(raw) || quantity == QUANTITY_PERCENT || quantity == QUANTITY_RATE)
            write_real(out, raw);
        else
            fprintf(out, "%.0f", raw);
    }
    close_items(out, table);
}

static void write_measure(FILE *out, const struct table *table, struct side side)
{
    int64_t count = 0;

    for (size_t i = 0; i < table->columns.count && !count; i++)
        count = figures_in(side, i)->count;
    fprintf(out, "\"entry\": {\"laps\": %" PRId64, count);
    write_raw(out, table, side, "value");
    write_raw(out, table, side, "accum");
    write_figure(out, table, side, "repr_data", FIGURE_SUM);
    write_figure(out, table, side, "repr_display", FIGURE_SUM);
    fprintf(out, "}, \"stats\": {\"count\": %" PRId64, count);
    for (enum figure figure = 0; figure < FIGURE_COUNT; figure++)
        if (figure_keys[figure])
            write_figure(out, table, side, figure_keys[figure], figure);
    fputc('}', out);
}

static void write_bound(FILE *out, const struct row *row)
{
    fputs(row->is_lower_bound ? ", \"is_lower_bound\": true" : "", out);
}

static void write_rows(FILE *out, const struct table *table, const struct section *section)
{
    VEC(uint64_t) rolling = {0}; /* by depth, plus one: the sum of the hashes down to there */

    vec_each (row, &section->rows) {
        char *label = table_label(table, section, row, row->name, 2 * (size_t)TABLE_MOST_LEVELS);
        uint64_t hash = timemory_hash(row->name);
        uint64_t sum = (*vec_at(&rolling, row->depth) + hash) & INT64_MAX;

        *vec_at(&rolling, row->depth + 1) = sum;
        fprintf(out,
                "%s\n{\"hash\": %" PRIu64 ", \"prefix\": ", row == section->rows.items ? "" : ",",
                hash);
        json_text_put(out, label);
        write_bound(out, row);
        fprintf(out, ", \"depth\": %u, ", row->depth);
        write_measure(out, table, (struct side){table_cells(table, section, row), false});
        fprintf(out, ", \"rolling_hash\": %" PRIu64 "}", sum);
        free(label);
    }
    vec_free(&rolling);
}

static void write_flat(FILE *out, const struct table *table)
{
    fputs(",\n\"ranks\": [", out);
    vec_each (section, &table->sections) {
        fprintf(out, "%s{\"rank\": %d, \"graph_size\": %zu, \"graph\": [",
                section == table->sections.items ? "" : ", ", MAX(section->first_rank, 0),
                section->rows.count);
        write_rows(out, table, section);
        fputs("\n]}", out);
    }
    fputc(']', out);
}

/* Leaves the list of its children open. Level 0 is the node above all calls. */
static void open_node(FILE *out, const struct table *table, const struct section *section,
                      const struct row *row, const struct cell cells[], uint32_t level)
{
    fprintf(out, "\n{\"node\": {\"hash\": %" PRIu64 ", \"prefix\": ",
            level ? timemory_hash(row->name) : 0);
    json_text_put(out, row->name);
    write_bound(out, row);
    fprintf(out, ", \"tid\": [%u], \"pid\": [%d], \"depth\": %u, \"is_dummy\": false", row->thread,
            section->pid, level);
    fputs(", \"inclusive\": {", out);
    write_measure(out, table, (struct side){cells, false});
    fputs("}, \"exclusive\": {", out);
    write_measure(out, table, (struct side){cells, level < TABLE_MOST_LEVELS});
    fputs("}}, \"children\": [", out);
}

static void close_nodes(FILE *out, uint32_t count)
{
    while (count--)
        fputs("]}", out);
}

/* timemory uses either key. Under "graph", Hatchet fails on any thread but the first. */
static const char *tree_key(const struct table *table)
{
    vec_each (section, &table->sections)
        vec_each (row, &section->rows)
            if (row->thread)
                return "mpi";
    return table->sections.count > 1 ? "mpi" : "graph";
}

static void write_nodes(FILE *out, const struct table *table, const struct section *section)
{
    struct cell *nothing = must_calloc(table->columns.count, sizeof(*nothing));
    uint32_t open = 1;

    open_node(out, table, section, &(struct row){.name = "unknown-hash=0"}, nothing, 0);
    free(nothing);
    vec_each (row, &section->rows) {
        uint32_t level = row->depth + 1;

        if (level > TABLE_MOST_LEVELS)
            continue;
        close_nodes(out, open - level);
        if (open > level)
            fputc(',', out);
        open_node(out, table, section, row, table_cells(table, section, row), level);
        open = level + 1;
    }
    close_nodes(out, open);
}

static void write_tree(FILE *out, const struct table *table)
{
    fprintf(out, ",\n\"%s\": [", tree_key(table));
    vec_each (section, &table->sections) {
        fputs(section == table->sections.items ? "[" : ", [", out);
        write_nodes(out, table, section);
        fputs("\n]", out);
    }
    fputc(']', out);
}

static void write_properties(FILE *out, const struct component *component)
{
    fputs("\"properties\": {", out);
    if (component->number)
        fprintf(out, "\"value\": %d", component->number);
    else
        fputs("\"value\": null", out);
    fputs(", \"enum\": \"", out);
    for (const char *at = component->key; *at; at++)
        fputc(toupper((unsigned char)*at), out);
    fprintf(out, "\", \"id\": \"%s\", \"ids\": [\"%s\"]}", component->id, component->id);
}

static void write_metrics(FILE *out, const struct table *table)
{
    for (size_t i = 0; i < table->columns.count; i++) {
        open_item(out, table, "type", i);
        json_text_put(out, table->columns.items[i].metric.name);
    }
    close_items(out, table);
    fprintf(out, ", \"description\": \"%s\"", table->description);
    for (size_t i = 0; i < table->columns.count; i++) {
        open_item(out, table, "unit_value", i);
        fprintf(out, "%.17g", table->columns.items[i].unit_value);
    }
    close_items(out, table);
    for (size_t i = 0; i < table->columns.count; i++) {
        open_item(out, table, "unit_repr", i);
        json_text_put(out, table->columns.items[i].unit);
    }
    close_items(out, table);
}

void table_write_json(const struct table *table, FILE *out)
{
    uint32_t threads = 0;

    vec_each (section, &table->sections)
        threads = MAX(threads, section->threads);
    fprintf(out, "{\"timemory\": {\"%s\": {\n", table->component->key);
    write_properties(out, table->component);
    write_metrics(out, table);
    fprintf(out, ",\n\"thread_scope_only\": false, \"thread_count\": %u, \"concurrency\": %u,\n",
            threads, threads);
    fprintf(out, "\"mpi_size\": %u, \"upcxx_size\": 1, \"process_count\": %u, \"num_ranks\": %zu",
            table->ranks, table->processes, table->sections.count);
    if (table->options->flat_json)
        write_flat(out, table);
    if (table->options->tree_json)
        write_tree(out, table);
    fputs("\n}}}\n", out);
}
