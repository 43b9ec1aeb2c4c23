/* A profile as a table with borders. Rows are formatted twice, so that none has to be kept. */
#include <ctype.h>
#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "export/timemory_table.h"

#define LEAST_WIDTH 6
/* A double holds no more, even in seconds squared. */
#define MOST_DECIMALS 40

enum { LABEL, COUNT, DEPTH, METRIC, UNITS, SUM, MEAN, LEAST, MOST, VAR, STDDEV, SELF, COLUMNS };

static const char *const headings[COLUMNS] = {"LABEL", "COUNT", "DEPTH",  "METRIC",
                                              "UNITS", "SUM",   "MEAN",   "MIN",
                                              "MAX",   "VAR",   "STDDEV", "% SELF"};

struct layout {
    size_t columns, widths[COLUMNS];
};

static size_t width_of(const char *text)
{
    size_t width = 0;

    for (; *text; text++)
        width += (*text & 0xc0) != 0x80;
    return width;
}

static char *label_cell(const struct table *table, const struct call_node *node)
{
    size_t most = table->options->max_width ? table->options->max_width : SIZE_MAX;
    char *name = text_for_terminal(node->name);
    /* However deep a row is, there is room for the start of its name. */
    char *label = table_label(table, node, name, MIN(most / 4 * 2, 2 * (size_t)TABLE_MOST_LEVELS));

    text_shorten(label, most);
    free(name);
    return label;
}

static char *number_cell(const struct timemory_options *options, double value)
{
    int decimals = (int)MIN(options->precision, MOST_DECIMALS);

    return must_format(options->scientific ? "%.*e" : "%.*f", decimals, value);
}

static char *cell_of(const struct table *table, const struct call_node *node, size_t column)
{
    struct figures figures = table_figures(table, node, &node->inclusive, node->total_ns);
    const double numbers[COLUMNS] = {
        [SUM] = figures.sum,  [MEAN] = figures.mean,    [LEAST] = figures.min,
        [MOST] = figures.max, [VAR] = figures.variance, [STDDEV] = sqrt(figures.variance)};

    switch (column) {
    case LABEL:
        return label_cell(table, node);
    case COUNT:
        return must_format("%" PRIu64, node->inclusive.count);
    case DEPTH:
        return must_format("%u", node->depth);
    case METRIC:
        return must_strdup(table->name);
    case UNITS:
        return must_strdup(table->unit);
    case SELF:
        return must_format("%.1f", node->total_ns
                                       ? 100 * (double)node->exclusive.sum / (double)node->total_ns
                                       : 100);
    default:
        return number_cell(table->options, numbers[column]);
    }
}

static size_t inner_width(const struct layout *layout)
{
    size_t width = 0;

    for (size_t column = 0; column < layout->columns; column++)
        width += layout->widths[column] + 3;
    return width - 3;
}

static struct layout measure(const struct table *table)
{
    /* The statistics of single samples say nothing about a share. */
    struct layout layout = {.columns = table->thread_ns ? SUM + 1 : COLUMNS};

    for (size_t column = 0; column < layout.columns; column++) {
        layout.widths[column] = LEAST_WIDTH;
        vec_each (row, &table->tree->rows) {
            char *cell = cell_of(table, &table->tree->nodes.items[*row], column);
            size_t width = width_of(cell);

            layout.widths[column] = MAX(layout.widths[column], width);
            free(cell);
        }
    }
    layout.widths[LABEL] +=
        MAX(strlen(table->description), inner_width(&layout)) - inner_width(&layout);
    return layout;
}

enum alignment { LEFT, CENTRE, RIGHT };

static void write_cell(FILE *out, const char *text, size_t width, enum alignment alignment)
{
    int room = (int)(width - width_of(text)), before = room * (int)alignment / 2;

    fprintf(out, "| %*s%s%*s ", before, "", text, room - before, "");
}

static void write_rule(FILE *out, const size_t widths[], size_t count)
{
    for (size_t column = 0; column < count; column++) {
        fputc('|', out);
        for (size_t i = 0; i < widths[column] + 2; i++)
            fputc('-', out);
    }
    fputs("|\n", out);
}

void table_write_text(const struct table *table, FILE *out)
{
    struct layout layout = measure(table);
    size_t whole = inner_width(&layout);
    char *title = must_strdup(table->description);

    for (char *at = title; *at; at++)
        *at = (char)toupper((unsigned char)*at);
    write_rule(out, &whole, 1);
    write_cell(out, title, whole, CENTRE);
    fputs("|\n", out);
    write_rule(out, &whole, 1);
    free(title);

    for (size_t column = 0; column < layout.columns; column++)
        write_cell(out, headings[column], layout.widths[column], CENTRE);
    fputs("|\n", out);
    write_rule(out, layout.widths, layout.columns);
    vec_each (row, &table->tree->rows) {
        for (size_t column = 0; column < layout.columns; column++) {
            char *cell = cell_of(table, &table->tree->nodes.items[*row], column);
            bool is_text = column == LABEL || column == METRIC || column == UNITS;

            write_cell(out, cell, layout.widths[column], is_text ? LEFT : RIGHT);
            free(cell);
        }
        fputs("|\n", out);
    }
    write_rule(out, &whole, 1);
}
