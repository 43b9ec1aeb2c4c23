#include "cli/stat_tables.h"

#include <limits.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "analysis/gpus.h"
#include "base/clock.h"
#include "cli/stat_notes.h"
#include "cli/table.h"
#include "export/metadata.h"

#define RULE "--------------------------------------------------------------------------------\n"
/* From here a double no longer holds every whole number. */
#define LARGEST_EXACT 0x1p53
#define STATISTICS 4

struct sheet {
    const struct counter_regions *counted;
    const struct counter_rows *rows;
    const struct stat_layout *layout;
    FILE *out;
};

static PRINTF_LIKE(2, 3) void add_cell(struct table *table, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    vec_push(&table->cells, must_vformat(format, args));
    va_end(args);
}

/* A share of a span makes counts fractions, whose decimals say nothing. */
static char *text_of_value(double value, const struct column *column)
{
    double size = fabs(value);

    if (isnan(value))
        return must_strdup("-");
    if (size >= LARGEST_EXACT || (size > 0 && size < 0.01))
        return must_format("%.6g", value);
    if (size >= 1e6 || value == nearbyint(value) || (column->kind == COLUMN_COUNT && size >= 100))
        return must_format("%.0f", value + 0.0);
    return must_format("%.4f", value);
}

static char *name_of(const struct column *column)
{
    char *unit = must_format("[%s]", column->unit);
    bool adds_unit = *column->unit && column->kind != COLUMN_COUNT && !strstr(column->name, unit);
    char *name = must_format("%s%s%s", column->name, adds_unit ? " " : "", adds_unit ? unit : "");

    free(unit);
    return name;
}

static char *heading_of(const struct sheet *sheet, const struct counter_device *device)
{
    const struct gpu *first = sheet->rows->devices.items[0].gpu, *gpu = device->gpu;
    bool has_nodes = strcmp(first->host, vec_last(&sheet->rows->devices)->gpu->host) != 0;

    return must_format("%s%sGPU %u", has_nodes ? gpu->host : "", has_nodes ? " " : "", gpu->index);
}

static const char *group_of(const struct sheet *sheet)
{
    const char *group = sheet->rows->devices.items[0].set->group;

    return *group ? group : "Custom";
}

/* Readers of CSV expect all rows to be equally long. */
static void put_padded(const struct sheet *sheet, const struct table *table)
{
    struct table padded = {.columns = MAX(2 + sheet->rows->devices.count, 1U + STATISTICS)};

    for (size_t row = 0; row < table->cells.count; row += table->columns)
        for (size_t i = 0; i < padded.columns; i++)
            vec_push(&padded.cells, i < table->columns ? table->cells.items[row + i] : "");
    table_print(&padded, &(struct table_style){.separator = ","}, sheet->out);
    vec_free(&padded.cells);
}

/* Prints the table, and empties it. */
static void put_table(const struct sheet *sheet, struct table *table)
{
    if (sheet->layout->is_csv) {
        put_padded(sheet, table);
    } else {
        table_print_boxed(table, sheet->out);
        fputc('\n', sheet->out);
    }
    text_vec_free(&table->cells);
}

/* In CSV, a row before each table says which it is and how long. */
static void put_region_table(const struct sheet *sheet, const struct counted_region *region,
                             const char *kind, struct table *table)
{
    struct table title = {.columns = 5};

    if (sheet->layout->is_csv) {
        add_cell(&title, "TABLE");
        add_cell(&title, "Region %s", region->name);
        add_cell(&title, "Group 1 %s", kind);
        add_cell(&title, "%s", group_of(sheet));
        add_cell(&title, "%zu", table->cells.count / table->columns - 1);
        put_table(sheet, &title);
    }
    put_table(sheet, table);
}

/* A recording does not say what its CPU was, so only this node's is known. */
static void add_cpu(const struct sheet *sheet, struct table *facts)
{
    char host[HOST_NAME_MAX + 1] = "";

    gethostname(host, sizeof(host) - 1);
    if (strcmp(host, sheet->rows->devices.items[0].gpu->host) != 0)
        return;

    struct settings defaults;
    settings_init(&defaults, false);

    json_t *metadata = metadata_of_launcher(&defaults),
           *machine = json_object_get(metadata, "info");
    const char *name = json_string_value(json_object_get(machine, "CPU_MODEL")),
               *vendor = json_string_value(json_object_get(machine, "CPU_VENDOR"));
    double megahertz = json_number_value(json_object_get(machine, "CPU_FREQUENCY"));

    add_cell(facts, "CPU name:");
    add_cell(facts, "%s", name ? name : "-");
    add_cell(facts, "CPU type:");
    add_cell(facts, "%s", vendor ? vendor : "-");
    add_cell(facts, "CPU clock:");
    vec_push(&facts->cells,
             megahertz > 0 ? must_format("%.2f GHz", megahertz / 1e3) : must_strdup("-"));
    json_decref(metadata);
    settings_free(&defaults);
}

static void put_machine(const struct sheet *sheet)
{
    struct table facts = {.columns = 2};

    add_cpu(sheet, &facts);
    add_cell(&facts, "Host:");
    add_cell(&facts, "%s", sheet->rows->devices.items[0].gpu->host);
    vec_each (device, &sheet->rows->devices) {
        char *heading = heading_of(sheet, device);

        add_cell(&facts, "%s:", heading);
        add_cell(&facts, "%s (%s) at %s, read every %s", device->gpu->name,
                 device->set->architecture, gpu_address(device->gpu).text,
                 device->interval_ns ? text_of_duration(seconds_of_ns(device->interval_ns)).text
                                     : "-");
        free(heading);
    }
    add_cell(&facts, "Group:");
    add_cell(&facts, "%s", group_of(sheet));
    if (sheet->layout->is_csv) {
        struct table title = {.columns = 3};

        add_cell(&title, "STRUCT");
        add_cell(&title, "Info");
        add_cell(&title, "%zu", facts.cells.count / 2);
        put_table(sheet, &title);
        put_table(sheet, &facts);
        return;
    }
    fputs(RULE, sheet->out);
    for (size_t i = 0; i < facts.cells.count; i += 2)
        text_print_line(sheet->out, "%-15s %s", facts.cells.items[i], facts.cells.items[i + 1]);
    fputs(RULE, sheet->out);
    text_vec_free(&facts.cells);
}

static void put_region_info(const struct sheet *sheet, const struct counted_region *region)
{
    struct table table = {.columns = 2};

    add_cell(&table, "Region Info");
    add_cell(&table, "%s", region->name);
    add_cell(&table, "Runtime [s]");
    add_cell(&table, "%.6f", seconds_of_ns(region->runtime_ns));
    add_cell(&table, "call count");
    add_cell(&table, "%ju", (uintmax_t)region->calls);
    put_region_table(sheet, region, "Info", &table);
}

static void put_values(const struct sheet *sheet, const struct counted_region *region, size_t first,
                       size_t end)
{
    const struct counter_rows *rows = sheet->rows;
    bool is_events = first < rows->event_count;
    struct table table = {.columns = 1 + is_events + rows->devices.count};

    add_cell(&table, is_events ? "Event" : "Metric");
    if (is_events)
        add_cell(&table, "Counter");
    vec_each (device, &rows->devices)
        vec_push(&table.cells, heading_of(sheet, device));
    for (size_t row = first; row < end; row++) {
        const struct column *column = rows->rows.items[row].column;

        vec_push(&table.cells, name_of(column));
        if (is_events)
            add_cell(&table, "%s", column->variable);
        for (size_t i = 0; i < rows->devices.count; i++) {
            const struct counter_cell *cell = &region->cells[row * rows->devices.count + i];

            vec_push(&table.cells, cell->is_unavailable && is_events
                                       ? must_strdup("unavailable")
                                       : text_of_value(cell->value, column));
        }
    }
    put_region_table(sheet, region, is_events ? "Raw" : "Metric", &table);
}

static void put_statistics(const struct sheet *sheet, const struct counted_region *region,
                           size_t first, size_t end)
{
    static const char *const headings[STATISTICS] = {"Sum", "Min", "Max", "Avg"};
    bool is_events = first < sheet->rows->event_count;
    struct table table = {.columns = 1 + STATISTICS};

    add_cell(&table, is_events ? "Event" : "Metric");
    for (size_t i = 0; i < STATISTICS; i++)
        add_cell(&table, "%s", headings[i]);
    for (size_t row = first; row < end; row++) {
        const struct column *column = sheet->rows->rows.items[row].column;
        struct counter_spread spread = counter_rows_spread(sheet->rows, region->cells, row);
        const double values[STATISTICS] = {spread.sum, spread.min, spread.max, spread.mean};
        char *name = name_of(column);

        add_cell(&table, "%s STAT", name);
        for (size_t i = 0; i < STATISTICS; i++)
            vec_push(&table.cells, text_of_value(values[i], column));
        free(name);
    }
    put_region_table(sheet, region, is_events ? "Raw STAT" : "Metric STAT", &table);
}

static void put_region(const struct sheet *sheet, const struct counted_region *region)
{
    const size_t bounds[] = {0, sheet->rows->event_count, sheet->rows->rows.count};

    put_region_info(sheet, region);
    for (size_t i = 0; i < 2; i++) {
        if (bounds[i] == bounds[i + 1])
            continue;
        put_values(sheet, region, bounds[i], bounds[i + 1]);
        if (sheet->layout->has_statistics || sheet->rows->devices.count > 1)
            put_statistics(sheet, region, bounds[i], bounds[i + 1]);
    }
}

static void put_notes(const struct sheet *sheet)
{
    if (!sheet->layout->is_csv) {
        stat_notes_print(sheet->counted, sheet->layout->step_ns ? "# " : "", sheet->out);
        return;
    }

    text_vec notes = stat_notes_of(sheet->counted);
    struct table table = {.columns = 2};
    vec_each (note, &notes) {
        add_cell(&table, sheet->layout->step_ns ? "# NOTE" : "NOTE");
        add_cell(&table, "%s", *note);
    }
    put_table(sheet, &table);
    text_vec_free(&notes);
}

/* Prints one row, and empties it. */
static void put_line(const struct sheet *sheet, struct table *line, const char *separator)
{
    line->columns = line->cells.count;
    table_print(line, &(struct table_style){.separator = sheet->layout->is_csv ? "," : separator},
                sheet->out);
    text_vec_free(&line->cells);
}

/* A timeline has the metrics, or with none the events, each for all the GPUs. */
static size_t first_timeline_row(const struct counter_rows *rows)
{
    return rows->event_count < rows->rows.count ? rows->event_count : 0;
}

static void put_timeline_heading(const struct sheet *sheet)
{
    const struct counter_rows *rows = sheet->rows;
    size_t first = first_timeline_row(rows), devices = rows->devices.count;
    struct table line = {0};

    add_cell(&line, "# GID");
    add_cell(&line, first ? "MetricsCount" : "EventCount");
    add_cell(&line, "GpuCount");
    add_cell(&line, "Total runtime [s]");
    for (size_t i = first * devices; i < rows->rows.count * devices; i++) {
        char *name = name_of(rows->rows.items[i / devices].column);
        char *heading = heading_of(sheet, &rows->devices.items[i % devices]);

        add_cell(&line, "%s %s", name, heading);
        free(name);
        free(heading);
    }
    put_line(sheet, &line, "|");
}

static void put_timeline(const struct sheet *sheet, struct timeline_place *place, uint64_t until,
                         bool is_last)
{
    const struct counter_rows *rows = sheet->rows;
    size_t first = first_timeline_row(rows), devices = rows->devices.count;
    uint64_t step_ns = sheet->layout->step_ns, zero_ns = rows->run->start_monotonic_ns;
    uint64_t end_ns = zero_ns + until;
    struct table line = {0};

    if (!place->printed_ns) {
        place->start_monotonic_ns = zero_ns + sheet->counted->start;
        if (is_last || place->start_monotonic_ns + step_ns <= end_ns)
            put_timeline_heading(sheet);
    }
    for (uint64_t from = place->start_monotonic_ns + place->printed_ns;
         is_last ? from < end_ns : from + step_ns <= end_ns; from += step_ns) {
        uint64_t to = MIN(from + step_ns, end_ns);
        struct counter_cell *cells =
            counter_rows_between(rows, from - MIN(from, zero_ns), to - MIN(to, zero_ns));

        place->printed_ns = to - place->start_monotonic_ns;
        add_cell(&line, "1");
        add_cell(&line, "%zu", rows->rows.count - first);
        add_cell(&line, "%zu", devices);
        add_cell(&line, "%.6f", seconds_of_ns(place->printed_ns));
        for (size_t i = first * devices; i < rows->rows.count * devices; i++)
            vec_push(&line.cells,
                     text_of_value(cells[i].value, rows->rows.items[i / devices].column));
        put_line(sheet, &line, " ");
        free(cells);
    }
}

void stat_tables_print_steps(const struct counter_regions *counted,
                             const struct stat_layout *layout, struct timeline_place *place,
                             uint64_t until, FILE *out)
{
    put_timeline(&(struct sheet){counted, &counted->table, layout, out}, place, until, false);
}

void stat_tables_print(const struct counter_regions *counted, const struct stat_layout *layout,
                       struct timeline_place place, FILE *out)
{
    const struct sheet sheet = {counted, &counted->table, layout, out};

    if (layout->step_ns) {
        put_timeline(&sheet, &place, counted->end, true);
    } else {
        put_machine(&sheet);
        vec_each (region, &counted->regions)
            put_region(&sheet, region);
    }
    put_notes(&sheet);
}
