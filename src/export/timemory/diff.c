#include "export/timemory/diff.h"

#include <math.h>
#include <string.h>

#include "base/hash.h"
#include "base/text.h"

/* Gives each row of a depth-first list a key that is the same for the same row of another run. */
struct namer {
    bool has_root;
    VEC(uint64_t) keys; /* of the last row at each depth, plus one */
    struct map repeats; /* of a key: in a timeline, the nth call goes with the nth */
};

struct earlier_row {
    json_t *inclusive, *exclusive; /* each holds `entry` and `stats`, or is NULL */
};

struct earlier_rows {
    struct namer namer;
    VEC(struct earlier_row) rows;
    struct map ids;
};

static uint64_t next_key(struct namer *namer, const char *name, uint32_t thread, size_t depth)
{
    if (namer->has_root && !namer->keys.count)
        name = "";

    uint64_t key = hash_bytes(name, strlen(name), hash_word(*vec_at(&namer->keys, depth) + thread));
    uint32_t repeats = map_get(&namer->repeats, key);

    map_put(&namer->repeats, key, repeats + 1);
    return *vec_at(&namer->keys, depth + 1) = hash_word(key + repeats);
}

static void namer_free(struct namer *namer)
{
    vec_free(&namer->keys);
    map_free(&namer->repeats);
}

static uint32_t small_number(json_t *value)
{
    return (uint32_t)MIN(MAX(json_number_value(value), 0), 1e6);
}

static const char *prefix_of(json_t *node)
{
    const char *prefix = json_string_value(json_object_get(node, "prefix"));

    return prefix ? prefix : "";
}

static void add_row(struct earlier_rows *earlier, const char *name, uint32_t thread, size_t depth,
                    struct earlier_row row)
{
    map_put(&earlier->ids, next_key(&earlier->namer, name, thread, depth),
            1 + (uint32_t)vec_push(&earlier->rows, row));
}

static void read_tree(struct earlier_rows *earlier, json_t *roots)
{
    struct level {
        json_t *items;
        size_t next, depth;
    };
    VEC(struct level) open = {0};

    vec_push(&open, (struct level){roots, 0, 0});
    while (open.count) {
        struct level *level = vec_last(&open);
        json_t *item = json_array_get(level->items, level->next++);
        json_t *node = json_object_get(item, "node");
        bool is_call = json_number_value(json_object_get(node, "hash")) != 0;

        if (!item) {
            open.count--;
            continue;
        }
        if (is_call)
            add_row(earlier, prefix_of(node),
                    small_number(json_array_get(json_object_get(node, "tid"), 0)), level->depth,
                    (struct earlier_row){json_object_get(node, "inclusive"),
                                         json_object_get(node, "exclusive")});
        vec_push(&open,
                 (struct level){json_object_get(item, "children"), 0, level->depth + is_call});
    }
    vec_free(&open);
}

/* Takes labels such as "|3|1>>>   |_name" apart. */
static void read_flat(struct earlier_rows *earlier, json_t *rows, bool has_threads)
{
    json_t *row;

    for (size_t i = 0; (row = json_array_get(rows, i)); i++) {
        const char *label = prefix_of(row), *name = strstr(label, ">>> ");
        const char *thread = name ? memrchr(label, '|', (size_t)(name - label)) : NULL;
        size_t depth = small_number(json_object_get(row, "depth"));
        const char *branch = name && depth ? strstr(name, "|_") : NULL;

        if (name)
            add_row(earlier, branch ? branch + strlen("|_") : name + strlen(">>> "),
                    thread && has_threads ? (uint32_t)strtoul(thread + 1, NULL, 10) : 0, depth,
                    (struct earlier_row){row, NULL});
    }
}

/* timemory writes the values of several metrics as a list, or as the members of an object. */
static json_t *item_at(json_t *values, size_t index)
{
    const char *key;
    json_t *value;

    if (json_is_array(values))
        return json_array_get(values, index);
    json_object_foreach(values, key, value)
    {
        if (strcmp(key, "cereal_class_version") != 0 && !index--)
            return value;
    }
    return index || json_is_object(values) ? NULL : values;
}

/* Where an earlier file has a column's values, and what turns them into the column's unit. */
struct source {
    size_t index;
    double scale; /* NAN if it lacks that metric */
};

static struct source source_of(const struct table *table, const struct timemory_column *column,
                               json_t *body)
{
    json_t *type;

    for (size_t i = 0; (type = item_at(json_object_get(body, "type"), i)); i++) {
        double unit = json_number_value(item_at(json_object_get(body, "unit_value"), i));

        if (!component_has_lists(table->component) ||
            (json_is_string(type) && !strcmp(json_string_value(type), column->metric.name)))
            return (struct source){i, unit > 0 ? unit / column->unit_value : NAN};
    }
    return (struct source){0, NAN};
}

static void subtract_figures(struct figures *figures, json_t *earlier, struct source source)
{
    json_t *stats = json_object_get(earlier, "stats");
    double laps = json_number_value(json_object_get(json_object_get(earlier, "entry"), "laps"));
    double before[FIGURE_COUNT];

    for (enum figure figure = 0; figure < FIGURE_COUNT; figure++) {
        json_t *value = figure_keys[figure]
                            ? item_at(json_object_get(stats, figure_keys[figure]), source.index)
                            : NULL;

        before[figure] = json_is_number(value) ? json_number_value(value) * source.scale : NAN;
    }
    before[FIGURE_SQUARES] *= source.scale;
    before[FIGURE_VARIANCE] = before[FIGURE_STDDEV] * before[FIGURE_STDDEV];
    for (enum figure figure = 0; figure < FIGURE_COUNT; figure++) {
        double gap = figures->of[figure] - before[figure];

        /* The file has 15 digits, so a smaller gap is none. */
        figures->of[figure] = fabs(gap) < fabs(before[figure]) * 1e-13 ? 0 : gap;
    }
    figures->count = (int64_t)((uint64_t)figures->count - (uint64_t)MIN(MAX(laps, 0), 0x1p62));
}

static void subtract_rows(const struct table *table, struct section *section, json_t *body,
                          const struct earlier_rows *earlier)
{
    struct namer namer = {.has_root = earlier->namer.has_root};
    size_t kept = 0;

    vec_each (row, &section->rows) {
        char *name = text_as_utf8(row->name);
        uint32_t link = map_get(&earlier->ids, next_key(&namer, name, row->thread, row->depth));

        free(name);
        if (!link || link > earlier->rows.count)
            continue;

        const struct earlier_row *before = &earlier->rows.items[link - 1];
        for (size_t i = 0; i < table->columns.count; i++) {
            struct source source = source_of(table, &table->columns.items[i], body);
            struct cell cell = table_cells(table, section, row)[i];

            subtract_figures(&cell.inclusive, before->inclusive, source);
            subtract_figures(&cell.exclusive, before->exclusive, source);
            section->cells.items[kept * table->columns.count + i] = cell;
        }
        section->rows.items[kept++] = *row;
    }
    section->rows.count = kept;
    section->cells.count = kept * table->columns.count;
    namer_free(&namer);
}

void table_subtract(struct table *table, json_t *earlier)
{
    json_t *trees = json_object_get(earlier, json_object_get(earlier, "mpi") ? "mpi" : "graph");

    for (size_t i = 0; i < table->sections.count; i++) {
        struct earlier_rows rows = {.namer.has_root = table->component->tree == TREE_REGIONS};
        json_t *rank = json_array_get(json_object_get(earlier, "ranks"), i);

        /* Only the tree has exclusive figures. */
        if (json_array_size(trees))
            read_tree(&rows, json_array_get(trees, i));
        else
            read_flat(&rows, json_object_get(rank, "graph"), !table->options->collapse_threads);
        subtract_rows(table, &table->sections.items[i], earlier, &rows);
        namer_free(&rows.namer);
        vec_free(&rows.rows);
        map_free(&rows.ids);
    }
}
