#include "export/html/gpu_counters.h"

#include "analysis/counter_sets.h"
#include "base/text.h"
#include "export/html/counter_lanes.h"

#define VALUE_COLUMNS "Value:amount|Unit:text|Note:text"

/* Allocated. */
static char *owner_of(const struct run *run, const struct run_counter_set *set)
{
    const struct gpu *gpu = &run->gpus.items[set->gpu - 1];
    bool has_hosts = run->parts.count > 1;
    char process[32] = "";

    if (set->process)
        snprintf(process, sizeof(process), " in process %d",
                 run->processes.items[set->process - 1].pid);
    return must_format("GPU %u%s%s%s", gpu->index, has_hosts ? " of " : "",
                       has_hosts ? gpu->host : "", process);
}

/* `caveat` is for a value that is known and was measured. */
static json_t *note_of(struct counter_totals *totals, size_t index, const char *caveat)
{
    struct formula_result result = counter_totals_value(totals, index);
    enum column_kind kind = totals->of->set.columns[index].kind;

    if (!isfinite(result.value))
        return html_take_name(must_format("unavailable, because %s", result.why));
    if (kind == COLUMN_LEVEL)
        return html_take_name(must_format("mean%s%s", *caveat ? "; " : "", caveat));
    return html_name(kind == COLUMN_CONSTANT ? NULL : caveat);
}

static void add_set(struct html_tables *tables, const struct run *run,
                    struct counter_totals *totals)
{
    const struct counter_set *set = &totals->of->set;
    char *owner = owner_of(run, totals->of);

    for (size_t i = 0; i < set->column_count; i++)
        if (set->columns[i].uses & (USE_TOTALS | USE_STREAM))
            HTML_ROW(tables, html_name(set->columns[i].name), html_name(owner),
                     real(counter_totals_value(totals, i).value), html_name(set->columns[i].unit),
                     note_of(totals, i, totals->lost_samples ? "without the lost samples" : ""));
    free(owner);
}

static void add_kernel(struct html_tables *tables, const struct work_total *kernel,
                       struct kernel_counts *counts)
{
    struct counter_totals *totals = &counts->totals;
    const struct counter_set *set = &totals->of->set;
    const char *caveat = !counter_set_is_estimated(totals->of) ? "kernels ran one at a time"
                         : counts->short_calls ? "rough: calls shorter than the interval"
                                               : "estimate";

    for (size_t i = 0; i < set->column_count; i++)
        if (set->columns[i].uses & USE_KERNELS)
            HTML_ROW(tables, html_name(kernel->label->name), html_name(set->columns[i].name),
                     count(counts->calls), real(counter_totals_value(totals, i).value),
                     html_name(set->columns[i].unit), note_of(totals, i, caveat));
}

void html_add_gpu_counter_tables(struct html_tables *tables, const struct profile *profile)
{
    html_table_start(tables, "GPU", "hardware counters", "Counter:text|Of:text|" VALUE_COLUMNS);
    vec_each (totals, &profile->gpu.counters.sets)
        add_set(tables, profile->run, totals);
    html_table_start(tables, "GPU", "hardware counters by kernel",
                     "Kernel:text|Counter:text|Calls counted:count|" VALUE_COLUMNS);
    vec_each (kernel, &profile->gpu.kernels)
        vec_each (counts, &kernel->counts)
            add_kernel(tables, kernel, counts);
}

/* A count is drawn as a rate, so that it does not depend on the width of a bin. */
static json_t *start_lane(const struct run *run, const struct run_counter_set *set,
                          const struct column *column)
{
    char *owner = owner_of(run, set);
    json_t *lane = OBJECT(
        {"name", html_take_name(must_format("%s, %s", column->name, owner))},
        {"unit", html_take_name(
                     must_format("%s%s", column->unit, column->kind == COLUMN_COUNT ? "/s" : ""))},
        {"is_own", json_true()}, {"is_formula", json_boolean(column->kind == COLUMN_DERIVED)},
        {"holders", count(1)}, {"values", json_array()});

    free(owner);
    return lane;
}

/* `lanes` has one for each column, or NULL. */
static void fill_lanes(json_t *const lanes[], struct counter_history *history, uint32_t set,
                       const struct bins *bins)
{
    struct counter_totals totals = counter_history_totals(history, set);

    for (int bin = 0; bin < BIN_COUNT; bin++) {
        counter_totals_clear(&totals);
        counter_history_add_window(history, &totals, bins->from + (uint64_t)(bin * bin_ns(bins)),
                                   bins->from + (uint64_t)((bin + 1) * bin_ns(bins)));
        for (size_t i = 0; i < totals.of->set.column_count; i++) {
            if (!lanes[i])
                continue;

            double value = totals.covered_ns ? counter_totals_value(&totals, i).value : NAN;
            if (totals.of->set.columns[i].kind == COLUMN_COUNT)
                value /= seconds_of_ns(totals.covered_ns);
            json_array_append_new(json_object_get(lanes[i], "values"), real(value));
        }
    }
    counter_totals_free(&totals);
}

void html_add_gpu_counter_lanes(json_t *timeline, const struct profile *profile,
                                const struct bins *bins)
{
    const struct run *run = profile->run;
    json_t *left_out = json_object_get(timeline, "counters_left_out");
    size_t drawn = 0;

    vec_each (totals, &profile->gpu.counters.sets) {
        const struct counter_set *set = &totals->of->set;
        json_t *lanes[COUNTER_SET_MAX_COLUMNS] = {0};
        size_t drawn_before = drawn;

        for (size_t i = 0; i < set->column_count; i++) {
            if (!(set->columns[i].uses & USE_STREAM) || set->columns[i].kind == COLUMN_CONSTANT ||
                !isfinite(counter_totals_value(totals, i).value))
                continue;
            if (drawn == MOST_COUNTER_LANES) {
                json_integer_set(left_out, json_integer_value(left_out) + 1);
                continue;
            }
            lanes[i] = start_lane(run, totals->of, &set->columns[i]);
            json_array_append_new(json_object_get(timeline, "counters"), lanes[i]);
            drawn++;
        }
        if (drawn > drawn_before)
            fill_lanes(lanes, profile->gpu.counters.history,
                       (uint32_t)(totals->of - run->counter_sets.items), bins);
    }
}
