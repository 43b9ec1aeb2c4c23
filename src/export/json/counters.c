#include "export/json/counters.h"

#include "analysis/counter_sets.h"
#include "export/json/values.h"

static json_t *column_row(struct counter_totals *totals, size_t index)
{
    static const char *const kinds[] = {[COLUMN_COUNT] = "count",
                                        [COLUMN_LEVEL] = "level",
                                        [COLUMN_CONSTANT] = "constant",
                                        [COLUMN_DERIVED] = "derived"};
    const struct column *column = &totals->of->set.columns[index];
    struct formula_result result = counter_totals_value(totals, index);

    return OBJECT({"name", string(column->name)}, {"unit", string(column->unit)},
                  {"kind", string(kinds[column->kind])}, {"value", real(result.value)},
                  {"unavailable", isfinite(result.value) ? json_null() : string(result.why)});
}

json_t *json_of_kernel_counters(const struct work_total *kernel)
{
    json_t *rows = json_array();

    vec_each (counts, &kernel->counts) {
        const struct run_counter_set *set = counts->totals.of;

        for (size_t i = 0; i < set->set.column_count; i++) {
            if (!(set->set.columns[i].uses & USE_KERNELS))
                continue;

            json_t *row = column_row(&counts->totals, i);
            json_object_set_new(row, "is_estimate", json_boolean(counter_set_is_estimated(set)));
            json_object_set_new(row, "calls", count(counts->calls));
            json_object_set_new(row, "calls_shorter_than_interval", count(counts->short_calls));
            json_array_append_new(rows, row);
        }
    }
    return rows;
}

static json_t *count_if_any(uint64_t number)
{
    return number ? count(number) : json_null();
}

static json_t *set_row(struct counter_totals *totals, const struct run *run)
{
    const struct run_counter_set *set = totals->of;
    const struct gpu *gpu = &run->gpus.items[set->gpu - 1];
    int pid = set->process ? run->processes.items[set->process - 1].pid : 0;
    bool has_interval = totals->samples && set->set.source != SPANS_OF_KERNELS;
    json_t *columns = json_array();

    for (size_t i = 0; i < set->set.column_count; i++) {
        if (!set->set.columns[i].uses)
            continue;

        json_t *row = column_row(totals, i);
        json_object_set_new(row, "is_streamed",
                            json_boolean(set->set.columns[i].uses & USE_STREAM));
        json_array_append_new(columns, row);
    }
    return OBJECT(
        {"gpu", count(gpu->index)}, {"host", string(gpu->host)},
        {"pid", count_if_any((uint64_t)pid)}, {"group", known_string(set->set.group)},
        {"architecture", known_string(set->set.architecture)},
        {"serialises_kernels", json_boolean(!counter_set_is_estimated(set))},
        {"samples", count(totals->samples)}, {"lost_samples", count(totals->lost_samples)},
        {"counted_s", seconds(totals->covered_ns)}, {"lost_s", seconds(totals->lost_ns)},
        {"interval_s", has_interval ? seconds(counter_totals_interval_ns(totals)) : json_null()},
        {"interval_cycles", count_if_any(set->set.interval_cycles)}, {"counters", columns});
}

json_t *json_of_counter_sets(const struct profile *profile)
{
    json_t *rows = json_array();

    vec_each (totals, &profile->gpu.counters.sets)
        json_array_append_new(rows, set_row(totals, profile->run));
    return rows;
}
