#include "export/json/gpu.h"

#include "analysis/gpus.h"
#include "export/json/counters.h"
#include "export/json/values.h"

#define ROWS(row, list, ...) \
    ({ \
        json_t *rows_ = json_array(); \
        vec_each (item_, list) \
            json_array_append_new(rows_, row(item_, ##__VA_ARGS__)); \
        rows_; \
    })

static json_t *metric_row(const struct metric_total *metric)
{
    return OBJECT({"name", string(metric->label->name)}, {"unit", string(metric->label->unit)},
                  {"mean", real(metric->mean)}, {"min", real(metric->least)},
                  {"max", real(metric->most)}, {"last", real(metric->last)});
}

static json_t *device_row(const struct gpu_total *total)
{
    const struct gpu *gpu = total->gpu;
    json_t *metrics = ROWS(metric_row, &total->metrics);

    return OBJECT({"index", count(gpu->index)}, {"host", string(gpu->host)},
                  {"pci", known_string(gpu_address(gpu).text)}, {"name", known_string(gpu->name)},
                  {"vendor", known_string(gpu->vendor)},
                  {"busy_s", total->knows_busy ? seconds(total->busy_ns) : json_null()},
                  {"is_lower_bound", json_boolean(total->cover.is_lower_bound)},
                  {"kernels", count(total->kernels.calls)},
                  {"kernel_s", seconds(total->kernels.ns)}, {"copies", count(total->copies.calls)},
                  {"copy_s", seconds(total->copies.ns)}, {"energy_j", real(total->energy_j)},
                  {"energy_s", isfinite(total->energy_j) ? seconds(total->energy_ns) : json_null()},
                  {"metrics", metrics});
}

static json_t *extent(const uint32_t sizes[3])
{
    return json_pack("[III]", (json_int_t)sizes[0], (json_int_t)sizes[1], (json_int_t)sizes[2]);
}

static json_t *shape_row(const struct shape_total *total)
{
    const struct kernel_size *size = &total->shape->size;

    return OBJECT({"grid", extent(size->grid)}, {"block", extent(size->block)},
                  {"shared_bytes", count(size->shared_bytes)},
                  {"scratch_bytes", count(size->scratch_bytes)}, {"calls", count(total->sum.calls)},
                  {"total_s", seconds(total->sum.ns)});
}

static json_t *work_row(const struct work_total *total)
{
    const struct tally *times = &total->times;
    enum category category = total->label->category;
    json_t *row = OBJECT(
        {"name", string(total->label->name)}, {"calls", count(times->count)},
        {"total_s", seconds((uint64_t)times->sum)}, {"mean_s", real(tally_mean(times) / 1e9)},
        {"min_s", seconds((uint64_t)times->min)}, {"max_s", seconds((uint64_t)times->max)});

    if (category == CATEGORY_GPU_KERNEL) {
        json_object_set_new(row, "shapes", ROWS(shape_row, &total->shapes));
        json_object_set_new(row, "counters", json_of_kernel_counters(total));
        return row;
    }
    json_object_set_new(row, category == CATEGORY_GPU_COPY ? "direction" : "operation",
                        known_string(gpu_operation_name(total->operation)));
    json_object_set_new(row, "bytes", total->bytes ? count(total->bytes) : json_null());
    if (category == CATEGORY_GPU_COPY)
        json_object_set_new(row, "bytes_per_s",
                            total->bytes ? real((double)total->bytes * 1e9 / (double)times->sum)
                                         : json_null());
    else
        json_object_set_new(row, "is_scratch", json_boolean(category == CATEGORY_GPU_SCRATCH));
    return row;
}

static json_t *launcher_row(const struct launcher_total *total, const struct run *run)
{
    json_t *row =
        OBJECT({"self_s", seconds(total->self_ns)}, {"total_s", seconds(launcher_ns(total))},
               {"kernels", count(total->kernels.calls)}, {"kernel_s", seconds(total->kernels.ns)},
               {"copies", count(total->copies.calls)}, {"copy_s", seconds(total->copies.ns)});

    if (!total->path) {
        json_object_set_new(row, "name", total->label ? string(total->label->name) : json_null());
        json_object_set_new(row, "category",
                            total->label ? string(category_name(total->label->category))
                                         : json_null());
        return row;
    }

    json_t *frames = json_array();
    for (uint32_t at = total->path; at; at = run->paths.items[at].caller)
        json_array_append_new(frames,
                              string(run->functions.items[run->paths.items[at].function].name));
    json_object_set_new(row, "stack", frames);
    return row;
}

static json_t *place_of(struct code_place place)
{
    return !place.function ? json_null()
                           : OBJECT({"function", string(place.function->name)},
                                    {"file", known_string(place.file)},
                                    {"line", place.file ? count(place.line) : json_null()});
}

static json_t *idle_row(const struct idle_row *row)
{
    return OBJECT({"cause", string(idle_cause_name(row->cause))},
                  {"idle_s", seconds(row->sum.idle_ns)}, {"place", place_of(row->place)},
                  {"is_near", json_boolean(row->is_near)},
                  {"name", row->label ? string(row->label->name) : json_null()},
                  {"workers", place_of(row->worker)});
}

json_t *json_of_gpus(const struct profile *profile)
{
    const struct gpu_profile *gpu = &profile->gpu;
    json_t *part = json_object(), *collectives = json_array();

    vec_each (region, &profile->regions)
        if (region->label->category == CATEGORY_COLLECTIVE)
            json_array_append_new(collectives, OBJECT({"name", string(region->label->name)},
                                                      {"calls", count(region->calls)},
                                                      {"total_s", seconds(region->total_ns)},
                                                      {"bytes", count(region->bytes)}));
    json_object_set_new(part, "devices", ROWS(device_row, &gpu->gpus));
    json_object_set_new(part, "idle",
                        profile->gpu_gaps.rows.count ? ROWS(idle_row, &profile->gpu_gaps.rows)
                                                     : json_null());
    json_object_set_new(part, "kernels", ROWS(work_row, &gpu->kernels));
    json_object_set_new(part, "copies", ROWS(work_row, &gpu->copies));
    json_object_set_new(part, "allocations", ROWS(work_row, &gpu->allocations));
    json_object_set_new(part, "collectives", collectives);
    json_object_set_new(part, "by_region", ROWS(launcher_row, &gpu->regions, profile->run));
    json_object_set_new(part, "by_stack", ROWS(launcher_row, &gpu->stacks, profile->run));
    json_object_set_new(part, "counter_sets", json_of_counter_sets(profile));
    return part;
}
