#include "devices/amd/readings.h"

#include <string.h>

#include "base/error.h"

static bool is_column_of(const struct amd_gpu *gpu, struct counted *column, uint64_t id)
{
    if (!column->has_id && catalog_find_id(&gpu->catalog, id) == column->entry) {
        column->id_in_records = id;
        column->has_id = true;
    }
    return column->has_id && column->id_in_records == id;
}

static int sample(struct amd_gpu *gpu)
{
    int status = ROCP_OUT_OF_RESOURCES;

    for (int tries = 0; tries < 2 && status == ROCP_OUT_OF_RESOURCES; tries++) {
        vec_reserve(&gpu->records, MAX(gpu->instances, gpu->records.count));
        gpu->records.count = gpu->records.capacity;
        status = amd_sdk.counters.sample_device_counting_service(
            gpu->context, 0, 0, gpu->records.items, &gpu->records.count);
    }
    return status;
}

/* The SDK gives a record for each hardware instance, with its count since the context's start. */
int amd_take_reading(struct counting_gpu *counting)
{
    struct amd_gpu *gpu = counting->state;
    uint64_t asked = gpu->tick();
    int status = gpu->config ? sample(gpu) : ROCP_OK;

    gpu->now_tick = asked + (gpu->tick() - asked) / 2;
    if (status != ROCP_OK)
        return error_set(EIO,
                         "rocprofiler-sdk would not read the counters of GPU %d (%s); see `dmesg` "
                         "for a reset of the GPU",
                         counting->index, amd_sdk_status(status));
    memset(gpu->now, 0, gpu->instances * sizeof(*gpu->now));
    vec_each (record, &gpu->records) {
        uint64_t id = 0;

        amd_sdk.counters.query_record_counter_id(record->instance, &id);
        vec_each (column, &gpu->columns) {
            if (column->entry->is_ours || !is_column_of(gpu, column, id))
                continue;

            size_t number =
                rocp_instance_number(&amd_sdk.counters, &column->entry->shape, record->instance);
            if (number == SIZE_MAX)
                return error_set(EIO,
                                 "rocprofiler-sdk gave an instance of %s that it had not listed; "
                                 "report this with your ROCm version",
                                 column->entry->info.name);
            gpu->now[column->first + number] += record->value;
        }
    }
    vec_each (column, &gpu->columns) {
        if (column->entry->is_ours)
            gpu->now[column->first] = column->entry->value;
        else if (!column->has_id)
            return error_set(EIO,
                             "rocprofiler-sdk gave no value of %s on GPU %d; choose another "
                             "counter from `sonde stat -e`",
                             column->entry->info.name, counting->index);
    }
    return 0;
}

/*
 * A count falls if it wraps, or if someone else resets it. One that is derived by subtraction may
 * also dip a little, since its parts are not read at one moment.
 */
struct counted_span amd_span_since_last(const struct amd_gpu *gpu)
{
    struct counted_span span = {
        .start = gpu->before_tick, .end = gpu->now_tick, .values = gpu->values};

    vec_each (column, &gpu->columns) {
        const struct counter_info *info = &column->entry->info;

        for (uint32_t i = 0; i < info->instances; i++) {
            double before = info->kind == COLUMN_COUNT ? gpu->before[column->first + i] : 0;
            double now = gpu->now[column->first + i];

            if (before > 0 && now < (*info->expression ? before / 2 : before))
                span.lost_samples = 1;
            if (now != before)
                gpu->values[span.value_count++] =
                    (struct column_value){(uint32_t)(column - gpu->columns.items), i, now - before};
        }
    }
    span.value_count = span.lost_samples ? 0 : span.value_count;
    return span;
}
