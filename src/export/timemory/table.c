#include "export/timemory/table.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/text.h"

#define COUNT_DECIMALS 3

struct unit {
    const char *name, *other_names;
    double size;
};

static const struct unit time_units[] = {
    {"sec", "", 1e9}, {"msec", "", 1e6}, {"usec", "", 1e3}, {"nsec", "", 1}, {0}};

static const struct unit memory_units[] = {{"byte", "B", 1},
                                           {"KB", "kilobyte", 1e3},
                                           {"MB", "megabyte", 1e6},
                                           {"GB", "gigabyte", 1e9},
                                           {"TB", "terabyte", 1e12},
                                           {"PB", "petabyte", 1e15},
                                           {"KiB", "kibibyte", 0x1p10},
                                           {"MiB", "mebibyte", 0x1p20},
                                           {"GiB", "gibibyte", 0x1p30},
                                           {"TiB", "tebibyte", 0x1p40},
                                           {"PiB", "pebibyte", 0x1p50},
                                           {0}};

static const struct unit *unit_called(const struct unit units[], const char *name)
{
    for (const struct unit *unit = units; unit->name; unit++)
        if (!strcasecmp(unit->name, name) || text_has_word(unit->other_names, name))
            return unit;
    return NULL;
}

int table_check_units(const struct timemory_options *options)
{
    if (!unit_called(time_units, options->time.unit))
        return error_set(EINVAL, "there is no unit of time called %s; use sec, msec, usec or nsec",
                         options->time.unit);
    if (!unit_called(memory_units, options->memory.unit))
        return error_set(EINVAL,
                         "there is no unit of memory called %s; set MEMORY_UNITS to B, KB, MB, GB, "
                         "TB or PB, or to KiB, MiB and so on",
                         options->memory.unit);
    return 0;
}

static struct timemory_column column_for(const struct metric *metric,
                                         const struct timemory_options *options)
{
    const struct unit *time = unit_called(time_units, options->time.unit);
    const struct unit *memory = unit_called(memory_units, options->memory.unit);
    bool is_memory = metric->quantity == QUANTITY_MEMORY || metric->quantity == QUANTITY_RATE;
    const struct number_style *style = is_memory ? &options->memory : &options->time;
    struct timemory_column column = {*metric, "%", 1, style->precision, style->scientific};

    /* As in rocprof-sys, or small messages would come to 0.000 MB. */
    column.scientific |= metric->form == FORM_TRAFFIC;
    switch (metric->quantity) {
    case QUANTITY_COUNT:
        return (struct timemory_column){*metric, {0}, 1, COUNT_DECIMALS, false};
    case QUANTITY_TIME:
    case QUANTITY_MEMORY:
        snprintf(column.unit, sizeof(column.unit), "%s", (is_memory ? memory : time)->name);
        column.unit_value = (is_memory ? memory : time)->size;
        break;
    case QUANTITY_RATE:
        snprintf(column.unit, sizeof(column.unit), "%s/%s", memory->name, time->name);
        column.unit_value = memory->size / time->size;
        break;
    case QUANTITY_PERCENT:
        break;
    }
    return column;
}

static struct figures sum_alone(uint64_t count, double sum)
{
    return (struct figures){(int64_t)count, {sum, NAN, NAN, NAN, NAN, NAN, NAN}};
}

static struct figures sum_and_mean(const struct tally *tally, double unit)
{
    struct figures figures = sum_alone(tally->count, (double)tally->sum / unit);

    figures.of[FIGURE_MEAN] = tally_mean(tally) / unit;
    return figures;
}

static struct figures figures_of(const struct tally *tally, int64_t sum, double unit)
{
    double mean = tally_mean(tally) / unit, variance = tally_variance(tally) / unit / unit;

    return (struct figures){(int64_t)tally->count,
                            {(double)sum / unit, mean, (double)tally->min / unit,
                             (double)tally->max / unit, variance, sqrt(variance),
                             tally->spread / unit / unit + mean * mean * (double)tally->count}};
}

static double ratio_of(int64_t amount, int64_t ns, double unit)
{
    return ns > 0 ? (double)amount / (double)ns / unit : NAN;
}

/* Only sums are kept, so a ratio has no spread, and needs the amount of every call. */
static struct cell ratio_cell(const struct call_totals *amount, const struct call_totals *time,
                              double unit)
{
    uint64_t count = amount->inclusive.count;

    if (count != time->inclusive.count)
        return (struct cell){sum_alone(0, NAN), sum_alone(0, NAN)};
    return (struct cell){
        sum_alone(count, ratio_of(amount->total, time->total, unit)),
        sum_alone(count, ratio_of(amount->exclusive.sum, time->exclusive.sum, unit))};
}

static struct cell cell_of(const struct timemory_column *column, const struct call_node *node,
                           const int64_t thread_ns[])
{
    uint32_t label = column->metric.label;
    const struct call_totals *totals = label ? call_node_find(node, label) : &node->time;
    double unit = column->unit_value;
    struct figures same = sum_alone(0, NAN);

    if (!totals || !totals->inclusive.count)
        return (struct cell){same, same};
    switch (column->metric.form) {
    case FORM_UTILIZATION:
        return ratio_cell(totals, &node->time, 0.01);
    case FORM_WITH_RATE:
        return ratio_cell(totals, &node->time, unit);
    case FORM_CALLS:
        same = sum_alone(totals->inclusive.count, (double)totals->inclusive.count);
        return (struct cell){same, same};
    case FORM_LEVEL:
        same = sum_alone(totals->inclusive.count, (double)totals->highest_level / unit);
        same.of[FIGURE_MAX] = same.of[FIGURE_SUM];
        return (struct cell){same, same};
    case FORM_TRAFFIC:
        return (struct cell){sum_and_mean(&totals->inclusive, unit),
                             sum_and_mean(&totals->exclusive, unit)};
    case FORM_SHARE:
        unit = (double)MAX(thread_ns[node->thread], 1) / 100;
        break;
    default:
        break;
    }
    return (struct cell){figures_of(&totals->inclusive, totals->total, unit),
                         figures_of(&totals->exclusive, totals->exclusive.sum, unit)};
}

static bool is_measured(const struct metric *metric, const struct group groups[], size_t count,
                        enum tree_kind kind)
{
    for (size_t i = 0; i < count; i++)
        vec_each (node, &groups[i].calls->trees[kind].nodes)
            if (!metric->label || call_node_find(node, metric->label))
                return true;
    return false;
}

static struct section section_of(const struct table *table, const struct group *group,
                                 const struct map *switched_off)
{
    const struct call_tree *tree = &group->calls->trees[table->component->tree];
    struct section section = {group->first_rank, group->last_rank, group->pid,
                              .threads = group->calls->threads};
    int64_t *thread_ns = must_calloc(section.threads, sizeof(*thread_ns));
    bool *is_shown = must_calloc(tree->nodes.count + 1, sizeof(*is_shown));

    vec_each (node, &tree->nodes)
        thread_ns[node->thread] =
            (int64_t)((uint64_t)thread_ns[node->thread] + (uint64_t)node->time.exclusive.sum);
    /* A node comes after its parent. */
    for (size_t id = tree->nodes.count; id-- > 1;) {
        const struct call_node *node = &tree->nodes.items[id];

        vec_each (column, &table->columns)
            is_shown[id] = is_shown[id] || cell_of(column, node, thread_ns).inclusive.count;
        is_shown[node->parent] |= is_shown[id];
    }
    vec_each (id, &tree->rows) {
        const struct call_node *node = &tree->nodes.items[*id];

        if (!is_shown[*id])
            continue;
        vec_push(&section.rows, (struct row){node->name, node->thread, node->depth,
                                             map_get(switched_off, (uintptr_t)node->name)});
        vec_each (column, &table->columns)
            vec_push(&section.cells, cell_of(column, node, thread_ns));
    }
    free(is_shown);
    free(thread_ns);
    return section;
}

void table_fill(struct table *table, const struct run *run, const struct group groups[],
                size_t group_count)
{
    metric_vec metrics = component_metrics(table->component, run);
    struct map switched_off = {0}; /* by the address of a name */

    vec_each (label, &run->labels)
        if (label_is_switched_off(label) && table->component->tree == TREE_REGIONS)
            map_put(&switched_off, (uintptr_t)label->name, 1);
    vec_each (metric, &metrics)
        if (is_measured(metric, groups, group_count, table->component->tree))
            vec_push(&table->columns, column_for(metric, table->options));
    vec_free(&metrics);
    for (size_t i = 0; i < group_count && table->columns.count; i++)
        vec_push(&table->sections, section_of(table, &groups[i], &switched_off));
    map_free(&switched_off);
}

void table_free(struct table *table)
{
    vec_each (section, &table->sections) {
        vec_free(&section->rows);
        vec_free(&section->cells);
    }
    vec_free(&table->sections);
    vec_free(&table->columns);
}

/* Of the largest of `count` numbers that start at 0. */
static int digits_for(uint32_t count)
{
    int digits = 1;

    for (uint32_t rest = MAX(count, 1) - 1; rest >= 10; rest /= 10)
        digits++;
    return digits;
}

static char *ranks_in_label(const struct table *table, const struct section *section)
{
    const struct timemory_options *options = table->options;
    int digits = digits_for(table->ranks);

    if (table->sections.count > 1)
        return must_format("|%0*d:%0*d", digits, section->first_rank, digits, section->last_rank);
    if (section->first_rank < 0 || options->collapse_threads || options->process_groups)
        return must_strdup("");
    return must_format("|%0*d", digits, section->first_rank);
}

char *table_label(const struct table *table, const struct section *section, const struct row *row,
                  const char *name, size_t most_blanks)
{
    int blanks = row->depth ? (int)MIN(2 * ((size_t)row->depth - 1), most_blanks) : 0;
    const char *branch = row->depth ? "|_" : "";
    char *ranks = ranks_in_label(table, section);
    char *label = table->options->collapse_threads
                      ? must_format("%s>>> %*s%s%s", ranks, blanks, "", branch, name)
                      : must_format("%s|%0*u>>> %*s%s%s", ranks, digits_for(section->threads),
                                    row->thread, blanks, "", branch, name);

    free(ranks);
    return label;
}
