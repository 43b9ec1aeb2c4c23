/* A profile as a table with borders. Rows are formatted twice, so that none has to be kept. */
#include <ctype.h>
#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "export/timemory/table.h"

#define UNKNOWN "-"
#define LEAST_WIDTH 6
/* A double holds no more, even in seconds squared. */
#define MOST_DECIMALS 40

/* From SUM to STDDEV they are in the order of `enum figure`. */
enum field {
    LABEL,
    COUNT,
    DEPTH,
    METRIC,
    UNITS,
    SUM,
    MEAN,
    LEAST,
    MOST,
    VAR,
    STDDEV,
    SELF,
    FIELDS
};

static const char *const headings[FIELDS] = {"LABEL", "COUNT", "DEPTH",  "METRIC",
                                             "UNITS", "SUM",   "MEAN",   "MIN",
                                             "MAX",   "VAR",   "STDDEV", "% SELF"};

struct layout {
    size_t count, widths[FIELDS];
    enum field fields[FIELDS];
};

/* A row has a line for each metric. */
struct line {
    const struct section *section;
    const struct row *row;
    size_t column;
};

static size_t width_of(const char *text)
{
    size_t width = 0;

    for (; *text; text++)
        width += (*text & 0xc0) != 0x80;
    return width;
}

static char *label_cell(const struct table *table, const struct line *line)
{
    size_t most = table->options->max_width ? table->options->max_width : SIZE_MAX;
    char *name = text_for_terminal(line->row->name);
    /* However deep a row is, there is room for the start of its name. */
    char *label = table_label(table, line->section, line->row, name,
                              MIN(most / 4 * 2, 2 * (size_t)TABLE_MOST_LEVELS));

    text_shorten(label, most);
    free(name);
    return label;
}

static char *number_cell(const struct timemory_column *column, enum field field, double value)
{
    bool is_whole = column->metric.quantity == QUANTITY_COUNT &&
                    (field == SUM || field == LEAST || field == MOST);
    int decimals = is_whole ? 0 : (int)MIN(column->precision, MOST_DECIMALS);

    if (isnan(value))
        return must_strdup(UNKNOWN);
    return must_format(column->scientific ? "%.*e" : "%.*f", decimals, value);
}

static char *self_cell(const struct timemory_column *column, const struct cell *cell)
{
    double all = cell->inclusive.of[FIGURE_SUM], own = cell->exclusive.of[FIGURE_SUM];

    if (isnan(all) || column->metric.quantity == QUANTITY_RATE || (all == 0 && own != 0))
        return must_strdup(UNKNOWN);
    /* Adding 0 takes the sign from a negative zero. */
    return must_format("%.1f", all != 0 ? 100 * own / all + 0.0 : 100);
}

static char *cell_of(const struct table *table, const struct line *line, enum field field)
{
    const struct timemory_column *column = &table->columns.items[line->column];
    const struct cell *cell = &table_cells(table, line->section, line->row)[line->column];

    switch (field) {
    case LABEL:
        return line->column ? must_strdup("") : label_cell(table, line);
    case COUNT:
        return isnan(cell->inclusive.of[FIGURE_SUM])
                   ? must_strdup(UNKNOWN)
                   : must_format("%" PRId64, cell->inclusive.count);
    case DEPTH:
        return must_format("%u", line->row->depth);
    case METRIC:
        return text_for_terminal(column->metric.name);
    case UNITS:
        return must_strdup(column->unit);
    case SELF:
        return self_cell(column, cell);
    default:
        return number_cell(column, field, cell->inclusive.of[field - SUM]);
    }
}

static bool has_field(const struct table *table, enum field field)
{
    enum component_form form = table->component->form;

    if (field == UNITS)
        return component_has_lists(table->component) || *table->columns.items[0].unit;
    if (form == FORM_LEVEL)
        return field < SUM || field == MOST;
    /* The statistics of single samples say nothing about a share. */
    if (form == FORM_SHARE || form == FORM_CALLS || form == FORM_UTILIZATION)
        return field <= SUM;
    return field != SELF || !table->earlier;
}

static void each_line(const struct table *table, struct layout *layout, FILE *out,
                      void (*visit)(const struct table *table, struct layout *layout,
                                    const struct line *line, FILE *out))
{
    vec_each (section, &table->sections)
        vec_each (row, &section->rows)
            for (size_t column = 0; column < table->columns.count; column++)
                visit(table, layout, &(struct line){section, row, column}, out);
}

static size_t inner_width(const struct layout *layout)
{
    size_t width = 0;

    for (size_t i = 0; i < layout->count; i++)
        width += layout->widths[i] + 3;
    return width - 3;
}

static void fit_line(const struct table *table, struct layout *layout, const struct line *line,
                     __attribute__((unused)) FILE *out)
{
    for (size_t i = 0; i < layout->count; i++) {
        char *cell = cell_of(table, line, layout->fields[i]);
        size_t width = width_of(cell);

        layout->widths[i] = MAX(layout->widths[i], width);
        free(cell);
    }
}

static struct layout measure(const struct table *table, const char *title)
{
    struct layout layout = {0};

    for (enum field field = 0; field < FIELDS; field++)
        if (has_field(table, field)) {
            layout.fields[layout.count] = field;
            layout.widths[layout.count++] = LEAST_WIDTH;
        }
    each_line(table, &layout, NULL, fit_line);
    layout.widths[0] += MAX(width_of(title), inner_width(&layout)) - inner_width(&layout);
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

static void write_line(const struct table *table, struct layout *layout, const struct line *line,
                       FILE *out)
{
    for (size_t i = 0; i < layout->count; i++) {
        enum field field = layout->fields[i];
        char *cell = cell_of(table, line, field);
        bool is_text = field == LABEL || field == METRIC || field == UNITS;

        write_cell(out, cell, layout->widths[i], is_text ? LEFT : RIGHT);
        free(cell);
    }
    fputs("|\n", out);
}

static char *title_of(const struct table *table)
{
    char *earlier = text_for_terminal(table->earlier ? table->earlier : "");
    char *title = must_format("%s%s%s", table->description, *earlier ? " vs. " : "", earlier);

    for (size_t i = 0; table->description[i]; i++)
        title[i] = (char)toupper((unsigned char)title[i]);
    free(earlier);
    return title;
}

/* Below the table, so that its cells stay plain numbers. */
static void write_bounds(const struct table *table, FILE *out)
{
    struct map named = {0};

    vec_each (section, &table->sections) {
        vec_each (row, &section->rows) {
            if (!row->is_lower_bound || map_get(&named, (uintptr_t)row->name))
                continue;
            map_put(&named, (uintptr_t)row->name, 1);
            text_print_line(out, "lower bound, switched off by the budget: %s", row->name);
        }
    }
    map_free(&named);
}

void table_write_text(const struct table *table, FILE *out)
{
    char *title = title_of(table);
    struct layout layout = measure(table, title);
    size_t whole = inner_width(&layout);

    write_rule(out, &whole, 1);
    write_cell(out, title, whole, CENTRE);
    fputs("|\n", out);
    write_rule(out, &whole, 1);
    free(title);

    for (size_t i = 0; i < layout.count; i++)
        write_cell(out, headings[layout.fields[i]], layout.widths[i], CENTRE);
    fputs("|\n", out);
    write_rule(out, layout.widths, layout.count);
    each_line(table, &layout, out, write_line);
    write_rule(out, &whole, 1);
    write_bounds(table, out);
}
