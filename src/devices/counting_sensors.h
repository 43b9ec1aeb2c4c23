/* Sensors as events, beside a GPU's counters. They are slower, so spans fall between readings. */
#pragma once

#include "devices/counting.h"

#define SENSOR_BLOCK "sensor"

/* Those of this GPU's vendor, by our names and by LIKWID's. */
void sensor_events_list(const struct counting_gpu *gpu, counter_infos *counters);
bool sensor_events_look_up(const struct counting_gpu *gpu, const char *name,
                           struct counter_info *counter);
bool sensor_events_have(const char *name);
/* Neither a sensor, a constant nor a formula. */
bool column_is_hardware_counter(const struct column *column);

struct sensor_history;

/* Any call but this one may be made in any one thread. NULL if the set has no sensor. */
struct sensor_history *sensor_history_create(const struct counting_gpu *gpu,
                                             const struct counter_set *set,
                                             const struct counting_place *place);

typedef void sensor_failure_taker(void *context, const char *event, const char *why);

/* Takes a reading, and gives its tick. Each event's first failure is told. */
uint64_t sensor_history_read(struct sensor_history *history, sensor_failure_taker *tell,
                             void *context);

typedef VEC(struct column_value) column_values;

/* Adds the sensors' values in a span, NAN if unknown. Spans must come in order. */
void sensor_history_fill(struct sensor_history *history, uint64_t start, uint64_t end,
                         column_values *values);
