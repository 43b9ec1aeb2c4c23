/* A profile in timemory's two JSON layouts, written as a stream with a line for each node. */
#include <ctype.h>
#include <inttypes.h>
#include <jansson.h>
#include <math.h>

#include "base/hash.h"
#include "base/text.h"
#include "export/timemory_table.h"

/* timemory's number for wall_clock. The sampling components have none. */
#define WALL_CLOCK_NUMBER 78

static void write_string(FILE *out, const char *text)
{
    char *valid = text_as_utf8(text);
    json_t *string = json_string(valid);

    if (!string)
        out_of_memory();
    json_dumpf(string, out, JSON_ENCODE_ANY);
    json_decref(string);
    free(valid);
}

/* Never 0, which marks a node that readers skip, and within what every parser takes. */
static uint64_t hash_of(const struct call_node *node)
{
    return hash_bytes(node->name, strlen(node->name), 0) >> 1 | 1;
}

/* With a point or an exponent even when whole, so that readers give a column one type. */
static void write_real(FILE *out, const char *key, double value)
{
    char text[32];

    snprintf(text, sizeof(text), "%.15g", value);
    fprintf(out, ", \"%s\": %s%s", key, text, strpbrk(text, ".e") ? "" : ".0");
}

static void write_measure(FILE *out, const struct table *table, const struct call_node *node,
                          const struct tally *tally, uint64_t sum)
{
    struct figures figures = table_figures(table, node, tally, sum);

    fprintf(out, "\"entry\": {\"laps\": %" PRIu64, tally->count);
    if (table->thread_ns) {
        write_real(out, "value", figures.sum);
        write_real(out, "accum", figures.sum);
    } else {
        fprintf(out, ", \"value\": %" PRIu64 ", \"accum\": %" PRIu64, sum, sum);
    }
    write_real(out, "repr_data", figures.sum);
    write_real(out, "repr_display", figures.sum);
    fprintf(out, "}, \"stats\": {\"count\": %" PRIu64, tally->count);
    write_real(out, "sum", figures.sum);
    write_real(out, "min", figures.min);
    write_real(out, "max", figures.max);
    write_real(out, "sqr", figures.squares);
    write_real(out, "mean", figures.mean);
    write_real(out, "stddev", sqrt(figures.variance));
    fputc('}', out);
}

static void write_flat(FILE *out, const struct table *table)
{
    const struct call_tree *tree = table->tree;
    VEC(uint64_t) rolling = {0}; /* by depth, plus one: the sum of the hashes down to there */

    fprintf(out, ",\n\"ranks\": [{\"rank\": %d, \"graph_size\": %zu, \"graph\": [",
            MAX(table->process->rank, 0), tree->rows.count);
    vec_each (row, &tree->rows) {
        const struct call_node *node = &tree->nodes.items[*row];
        char *label = table_label(table, node, node->name, 2 * (size_t)TABLE_MOST_LEVELS);
        uint64_t hash = hash_of(node), sum = (*vec_at(&rolling, node->depth) + hash) & INT64_MAX;

        *vec_at(&rolling, node->depth + 1) = sum;
        fprintf(out, "%s\n{\"hash\": %" PRIu64 ", \"prefix\": ", row == tree->rows.items ? "" : ",",
                hash);
        write_string(out, label);
        fprintf(out, ", \"depth\": %u, ", node->depth);
        write_measure(out, table, node, &node->inclusive, node->total_ns);
        fprintf(out, ", \"rolling_hash\": %" PRIu64 "}", sum);
        free(label);
    }
    fputs("\n]}]", out);
    vec_free(&rolling);
}

/* Leaves the list of its children open. Level 0 is the node above all calls. */
static void open_node(FILE *out, const struct table *table, const struct call_node *node,
                      uint32_t level)
{
    const struct tally *own = level < TABLE_MOST_LEVELS ? &node->exclusive : &node->inclusive;

    fprintf(out, "\n{\"node\": {\"hash\": %" PRIu64 ", \"prefix\": ", level ? hash_of(node) : 0);
    write_string(out, level ? node->name : "unknown-hash=0");
    fprintf(out, ", \"tid\": [%u], \"pid\": [%d], \"depth\": %u, \"is_dummy\": false", node->thread,
            table->process->pid, level);
    fputs(", \"inclusive\": {", out);
    write_measure(out, table, node, &node->inclusive, node->total_ns);
    fputs("}, \"exclusive\": {", out);
    write_measure(out, table, node, own, own->sum);
    fputs("}}, \"children\": [", out);
}

static void close_nodes(FILE *out, uint32_t count)
{
    while (count--)
        fputs("]}", out);
}

/* timemory uses either key. Under "graph", Hatchet fails on any thread but the first. */
static const char *tree_key(const struct call_tree *tree)
{
    vec_each (node, &tree->nodes)
        if (node->thread)
            return "mpi";
    return "graph";
}

static void write_tree(FILE *out, const struct table *table)
{
    const struct call_tree *tree = table->tree;
    uint32_t open = 1;

    fprintf(out, ",\n\"%s\": [[", tree_key(tree));
    open_node(out, table, &tree->nodes.items[0], 0);
    vec_each (row, &tree->rows) {
        const struct call_node *node = &tree->nodes.items[*row];
        uint32_t level = node->depth + 1;

        if (level > TABLE_MOST_LEVELS)
            continue;
        close_nodes(out, open - level);
        if (open > level)
            fputc(',', out);
        open_node(out, table, node, level);
        open = level + 1;
    }
    close_nodes(out, open);
    fputs("\n]]", out);
}

static void write_properties(FILE *out, const struct table *table)
{
    fputs("\"properties\": {", out);
    if (strcmp(table->name, "wall_clock") == 0)
        fprintf(out, "\"value\": %d", WALL_CLOCK_NUMBER);
    else
        fputs("\"value\": null", out);
    fputs(", \"enum\": \"", out);
    for (const char *at = table->name; *at; at++)
        fputc(toupper((unsigned char)*at), out);
    fprintf(out, "\", \"id\": \"%s\", \"ids\": [\"%s\"]},\n", table->name, table->name);
}

void table_write_json(const struct table *table, FILE *out)
{
    fprintf(out, "{\"timemory\": {\"%s\": {\n", table->name);
    write_properties(out, table);
    fprintf(out, "\"type\": \"%s\", \"description\": \"%s\",\n", table->name, table->description);
    fprintf(out, "\"unit_value\": %" PRIu64 ", \"unit_repr\": \"%s\", ", table->unit_ns,
            table->unit);
    fprintf(out, "\"thread_scope_only\": false, \"thread_count\": %u, \"concurrency\": %u,\n",
            table->threads, table->threads);
    fprintf(out, "\"mpi_size\": %u, \"upcxx_size\": 1, \"process_count\": 1, \"num_ranks\": 1",
            table->ranks);
    if (table->options->flat_json)
        write_flat(out, table);
    if (table->options->tree_json)
        write_tree(out, table);
    fputs("\n}}}\n", out);
}
