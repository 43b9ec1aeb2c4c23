#include "devices/counting_sensors.h"

#include <math.h>
#include <string.h>

/* LIKWID's groups name it, so it is known, but no driver is asked for it. */
#define NO_SENSOR SENSOR_COUNT

static const struct sensor_event {
    const char *name, *vendor; /* of any vendor if NULL */
    enum sensor sensor;
    enum column_kind kind;
    double scale;
    const char *unit, *description;
} events[] = {
    {"GPU_POWER", NULL, SENSOR_POWER, COLUMN_LEVEL, 1, "W", "Power drawn"},
    {"GPU_ENERGY", NULL, SENSOR_ENERGY, COLUMN_COUNT, 1, "J",
     "Energy used; summed from the power if the GPU does not count it"},
    {"GPU_TEMPERATURE", NULL, SENSOR_TEMPERATURE, COLUMN_LEVEL, 1, "C", "Temperature"},
    {"GPU_CLOCK", NULL, SENSOR_CLOCK, COLUMN_LEVEL, 1, "MHz", "Clock of the shaders"},
    {"GPU_MEMORY_CLOCK", NULL, SENSOR_MEMORY_CLOCK, COLUMN_LEVEL, 1, "MHz", "Clock of the memory"},
    {"GPU_PCIE_SENT", NULL, SENSOR_PCIE_SENT, COLUMN_LEVEL, 1, "bytes/s", "PCIe rate, sent"},
    {"GPU_PCIE_RECEIVED", NULL, SENSOR_PCIE_RECEIVED, COLUMN_LEVEL, 1, "bytes/s",
     "PCIe rate, received"},
    {"RSMI_POWER_AVE[0]", "AMD", SENSOR_POWER, COLUMN_LEVEL, 1e6, "uW", "Power drawn"},
    {"RSMI_TEMP_EDGE", "AMD", SENSOR_TEMPERATURE, COLUMN_LEVEL, 1e3, "mC",
     "Temperature; of the junction, not the edge, if the GPU has both"},
    {"RSMI_VOLT_VDDGFX", "AMD", NO_SENSOR, COLUMN_LEVEL, 1, "mV", "Voltage; not read"},
    {"RSMI_PCI_THROUGHPUT_SENT", "AMD", SENSOR_PCIE_SENT, COLUMN_COUNT, 1, "bytes",
     "PCIe bytes sent, summed from the rate"},
    {"RSMI_PCI_THROUGHPUT_RECEIVED", "AMD", SENSOR_PCIE_RECEIVED, COLUMN_COUNT, 1, "bytes",
     "PCIe bytes received, summed from the rate"},
    {"POWER_USAGE", "NVIDIA", SENSOR_POWER, COLUMN_LEVEL, 1e3, "mW", "Power drawn"},
    {"ENERGY_CONSUMPTION", "NVIDIA", SENSOR_ENERGY, COLUMN_COUNT, 1e3, "mJ", "Energy used"},
    {"TEMP_GPU", "NVIDIA", SENSOR_TEMPERATURE, COLUMN_LEVEL, 1, "C", "Temperature"},
    {"CLOCK_SM", "NVIDIA", SENSOR_CLOCK, COLUMN_LEVEL, 1, "MHz", "Clock of the shaders"},
    {"CLOCK_MEM", "NVIDIA", SENSOR_MEMORY_CLOCK, COLUMN_LEVEL, 1, "MHz", "Clock of the memory"},
    {"USED_MEMORY", "NVIDIA", SENSOR_MEMORY, COLUMN_LEVEL, 1, "bytes", "Memory in use"},
    {"GPU_UTILIZATION", "NVIDIA", SENSOR_BUSY, COLUMN_LEVEL, 1, "%", "Time with a kernel running"},
    {"MEMORY_UTILIZATION", "NVIDIA", SENSOR_MEMORY_BUSY, COLUMN_LEVEL, 1, "%",
     "Time with the memory being read or written"},
};

struct reading {
    uint64_t tick;
    double values[SENSOR_COUNT + 1];
};

struct sensor_column {
    const struct sensor_event *event;
    uint32_t index;
    bool has_failed;
};

struct sensor_history {
    const struct device *device; /* NULL if the GPU's sensors were not found */
    const char *why_no_device;
    struct counting_place place;
    sensor_set wanted;
    bool sums_power;
    VEC(struct sensor_column) columns;
    VEC(struct reading) readings;
};

static const struct sensor_event *find_event(const char *name)
{
    for (size_t i = 0; i < ARRAY_SIZE(events); i++)
        if (!strcasecmp(events[i].name, name))
            return &events[i];
    return NULL;
}

static bool suits(const struct sensor_event *event, const struct counting_gpu *gpu)
{
    return event && (!event->vendor || !strcmp(event->vendor, gpu->family->vendor));
}

static struct counter_info describe(const struct sensor_event *event)
{
    return (struct counter_info){event->name, event->description, event->unit,   SENSOR_BLOCK, "",
                                 "",          event->kind,        .instances = 1};
}

void sensor_events_list(const struct counting_gpu *gpu, counter_infos *counters)
{
    for (size_t i = 0; i < ARRAY_SIZE(events); i++)
        if (suits(&events[i], gpu) && events[i].sensor != NO_SENSOR)
            vec_push(counters, describe(&events[i]));
}

bool sensor_events_look_up(const struct counting_gpu *gpu, const char *name,
                           struct counter_info *counter)
{
    const struct sensor_event *event = find_event(name);

    if (suits(event, gpu))
        *counter = describe(event);
    return suits(event, gpu);
}

bool sensor_events_have(const char *name)
{
    return find_event(name);
}

bool column_is_hardware_counter(const struct column *column)
{
    return column->kind <= COLUMN_LEVEL && !sensor_events_have(column->name);
}

static void find_device(struct sensor_history *history, const struct counting_gpu *gpu)
{
    static struct device_search searches[ARRAY_SIZE(GPU_FAMILIES)];

    history->why_no_device = "the GPU's sensors were not found";
    for (size_t i = 0; i < ARRAY_SIZE(GPU_FAMILIES); i++) {
        struct device_search *search = &searches[i];

        if (strcmp(GPU_FAMILIES[i]->vendor, gpu->family->vendor) != 0)
            continue;
        if (!search->sysfs_root) {
            search->sysfs_root = history->place.sysfs_root;
            GPU_FAMILIES[i]->find(search);
        }
        vec_each (device, &search->devices)
            history->device = device->pci == gpu->pci ? device : history->device;
        if (*search->trouble)
            history->why_no_device = search->trouble;
    }
}

struct sensor_history *sensor_history_create(const struct counting_gpu *gpu,
                                             const struct counter_set *set,
                                             const struct counting_place *place)
{
    struct sensor_history history = {.place = *place};

    for (uint32_t i = 0; i < set->column_count; i++) {
        const struct sensor_event *event = find_event(set->columns[i].name);

        if (!event || set->columns[i].kind == COLUMN_DERIVED)
            continue;
        vec_push(&history.columns, (struct sensor_column){.event = event, .index = i});
        history.wanted |= SENSOR_BIT(event->sensor) & ALL_SENSORS;
        if (event->sensor == SENSOR_ENERGY)
            history.wanted |= SENSOR_BIT(SENSOR_POWER);
    }
    if (!history.columns.count)
        return NULL;
    find_device(&history, gpu);
    return (struct sensor_history *)must_memdup(&history, sizeof(history));
}

static enum sensor source_of(const struct sensor_history *history, const struct sensor_event *event)
{
    return event->sensor == SENSOR_ENERGY && history->sums_power ? SENSOR_POWER : event->sensor;
}

static const char *why_unknown(const struct sensor_history *history,
                               const struct sensor_values *values, enum sensor sensor)
{
    vec_each (value, &values->list)
        if (value->sensor == sensor)
            return value->why;
    return history->device ? "Sonde has no source for it on this GPU" : history->why_no_device;
}

uint64_t sensor_history_read(struct sensor_history *history, sensor_failure_taker *tell,
                             void *context)
{
    struct sensor_values values = {.wanted = history->wanted};
    struct reading reading = {.tick = history->place.tick()};

    for (size_t i = 0; i < ARRAY_SIZE(reading.values); i++)
        reading.values[i] = NAN;
    if (history->device)
        history->device->family->read(history->device, &values);
    vec_each (value, &values.list)
        reading.values[value->sensor] = *value->why ? NAN : value->value;
    if (!history->readings.count)
        history->sums_power = isnan(reading.values[SENSOR_ENERGY]);
    vec_push(&history->readings, reading);
    vec_each (column, &history->columns) {
        enum sensor source = source_of(history, column->event);

        if (column->has_failed || !isnan(reading.values[source]))
            continue;
        column->has_failed = true;
        tell(context, column->event->name, why_unknown(history, &values, source));
    }
    vec_free(&values.list);
    return reading.tick;
}

/* On the line between the readings around `tick`; beyond them, the nearest one. */
static double value_at(const struct sensor_history *history, enum sensor sensor, uint64_t tick)
{
    const struct reading *before = history->readings.items, *last = vec_last(&history->readings);

    while (before < last && before[1].tick <= tick)
        before++;
    if (before == last || tick <= before->tick)
        return before->values[sensor];
    return before->values[sensor] + (before[1].values[sensor] - before->values[sensor]) *
                                        (double)(tick - before->tick) /
                                        (double)(before[1].tick - before->tick);
}

static double value_in(const struct sensor_history *history, const struct sensor_event *event,
                       uint64_t start, uint64_t end)
{
    enum sensor source = source_of(history, event);
    double level = value_at(history, source, start + (end - start) / 2);

    if (event->kind == COLUMN_LEVEL)
        return level;
    if (source != SENSOR_ENERGY)
        return level * (double)(end - start) / history->place.ticks_per_ns / 1e9;

    double growth = value_at(history, source, end) - value_at(history, source, start);
    /* A count that has fallen was reset. */
    return growth < 0 ? NAN : growth;
}

void sensor_history_fill(struct sensor_history *history, uint64_t start, uint64_t end,
                         column_values *values)
{
    struct reading *readings = history->readings.items;

    while (history->readings.count > 1 && readings[1].tick <= start)
        memmove(readings, readings + 1, --history->readings.count * sizeof(*readings));
    vec_each (column, &history->columns)
        vec_push(values, (struct column_value){column->index, 0,
                                               column->event->scale *
                                                   value_in(history, column->event, start, end)});
}
