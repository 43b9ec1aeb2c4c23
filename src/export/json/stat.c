#include "export/json/stat.h"

#include <string.h>

#include "analysis/gpus.h"
#include "export/json/run.h"
#include "export/json/values.h"

static json_t *json_of_devices(const struct counter_rows *table)
{
    json_t *devices = json_array();

    vec_each (device, &table->devices)
        json_array_append_new(
            devices,
            OBJECT(
                {"index", count(device->gpu->index)}, {"name", known_string(device->gpu->name)},
                {"pci", known_string(gpu_address(device->gpu).text)},
                {"host", string(device->gpu->host)},
                {"architecture", known_string(device->set->architecture)},
                {"interval_s", device->interval_ns ? seconds(device->interval_ns) : json_null()}));
    return devices;
}

/* JSON has the unit apart. */
static json_t *name_of(const struct column *column)
{
    char *name = must_strdup(column->name), *unit = must_format(" [%s]", column->unit);

    if (column->kind == COLUMN_DERIVED && text_ends_with(name, unit))
        name[strlen(name) - strlen(unit)] = '\0';

    json_t *value = string(name);
    free(name);
    free(unit);
    return value;
}

static json_t *json_of_row(const struct counter_rows *table, const struct counter_cell *cells,
                           size_t row)
{
    const struct column *column = table->rows.items[row].column;
    struct counter_spread spread = counter_rows_spread(table, cells, row);
    json_t *values = json_array(), *reasons = json_array();
    json_t *object = OBJECT({"name", name_of(column)});

    for (size_t i = 0; i < table->devices.count; i++) {
        const struct counter_cell *cell = &cells[row * table->devices.count + i];

        json_array_append_new(values, real(cell->value));
        json_array_append_new(reasons, cell->why ? string(cell->why) : json_null());
    }
    if (row < table->event_count)
        json_object_set_new(object, "counter", string(column->variable));
    json_object_update_new(object, OBJECT({"unit", string(column->unit)}, {"values", values},
                                          {"why", reasons}, {"sum", real(spread.sum)},
                                          {"min", real(spread.min)}, {"max", real(spread.max)},
                                          {"avg", real(spread.mean)}));
    return object;
}

static json_t *with_cells(json_t *object, const struct counter_rows *table,
                          const struct counter_cell *cells)
{
    json_t *events = json_array(), *metrics = json_array();

    for (size_t row = 0; row < table->rows.count; row++)
        json_array_append_new(row < table->event_count ? events : metrics,
                              json_of_row(table, cells, row));
    json_object_update_new(object, OBJECT({"events", events}, {"metrics", metrics}));
    return object;
}

static json_t *json_of_region(const struct counter_rows *table, const struct counted_region *region)
{
    json_t *remarks = json_array();

    vec_each (remark, &region->remarks)
        json_array_append_new(remarks, string(*remark));
    return with_cells(OBJECT({"name", string(region->name)}, {"calls", count(region->calls)},
                             {"runtime_s", seconds(region->runtime_ns)},
                             {"resolved", json_boolean(region->is_resolved)}, {"remarks", remarks}),
                      table, region->cells);
}

/* Lists that grow with the run are written an item at a time. This frees the value. */
static void put(FILE *out, const char *before, json_t *value)
{
    fputs(before, out);
    json_dumpf(value, out, JSON_ENCODE_ANY | JSON_REAL_PRECISION(16));
    json_decref(value);
}

static void put_timeline(const struct counter_regions *counted, uint64_t step_ns, FILE *out)
{
    fputs(",\n \"timeline\": [", out);
    for (uint64_t from = counted->start; from < counted->end; from += step_ns) {
        uint64_t to = MIN(from + step_ns, counted->end);
        struct counter_cell *cells = counter_rows_between(&counted->table, from, to);

        put(out, from == counted->start ? "\n  " : ",\n  ",
            with_cells(OBJECT({"start_s", seconds(from - counted->start)},
                              {"end_s", seconds(to - counted->start)}),
                       &counted->table, cells));
        free(cells);
    }
    fputs("]", out);
}

void export_stat_json(const struct counter_regions *counted, uint64_t step_ns, FILE *out)
{
    const struct counter_rows *table = &counted->table;

    put(out, "{\"schema\": 1,\n \"group\": ", string(table->devices.items[0].set->group));
    put(out, ",\n \"devices\": ", json_of_devices(table));
    put(out, ",\n \"unavailable\": ", json_of_notes(table->run));
    fputs(",\n \"regions\": [", out);
    vec_each (region, &counted->regions)
        put(out, region == counted->regions.items ? "\n  " : ",\n  ",
            json_of_region(table, region));
    fputs("]", out);
    if (step_ns)
        put_timeline(counted, step_ns, out);
    fputs("}\n", out);
}
