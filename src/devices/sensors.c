#include "devices/sensors.h"

#include <stdio.h>
#include <string.h>

const struct sensor_kind sensor_kinds[SENSOR_COUNT] = {
#define SENSOR_ROW(id, label, unit, is_total, choices, category) \
    {label, unit, choices, category, is_total},
    SENSORS(SENSOR_ROW)
#undef SENSOR_ROW
};

static struct sensor_value *append(struct sensor_values *values, enum sensor sensor, double value)
{
    vec_push(&values->list, (struct sensor_value){.sensor = sensor, .value = value});

    struct sensor_value *added = vec_last(&values->list);
    snprintf(added->label, sizeof(added->label), "%s", sensor_kinds[sensor].label);
    if (!strcmp(sensor_kinds[sensor].unit, "%") && value > 100)
        snprintf(added->why, sizeof(added->why), "the driver gives more than 100%%");
    return added;
}

void sensors_add(struct sensor_values *values, enum sensor sensor, double value)
{
    if (sensors_want(values, sensor))
        append(values, sensor, value);
}

void sensors_add_named(struct sensor_values *values, enum sensor sensor, double value,
                       const char *label_format, ...)
{
    va_list args;

    if (!sensors_want(values, sensor))
        return;

    struct sensor_value *added = append(values, sensor, value);
    va_start(args, label_format);
    vsnprintf(added->label, sizeof(added->label), label_format, args);
    va_end(args);
}

void sensors_fail(struct sensor_values *values, enum sensor sensor, const char *why_format, ...)
{
    va_list args;

    if (!sensors_want(values, sensor))
        return;

    struct sensor_value *added = append(values, sensor, 0);
    va_start(args, why_format);
    vsnprintf(added->why, sizeof(added->why), why_format, args);
    va_end(args);
}

bool sensors_is_marker(uint64_t raw)
{
    return raw == UINT16_MAX || raw == UINT32_MAX || raw == UINT64_MAX;
}
