#include "export/rocpd/counters.h"

#include <inttypes.h>
#include <math.h>

#include "analysis/counter_sets.h"

/* The values of one set, for one use, under one process. */
struct series {
    struct rocpd_counters *counters;
    uint32_t set, process;
    enum column_use use;
    int64_t track; /* of a stream */
};

static const char *category_of(const struct rocpd_ids *ids)
{
    return ids->is_rocprof ? "rocm_counter_collection" : "gpu_counter";
}

static struct rocpd_cell cell_if_any(const char *text)
{
    return *text ? cell_text(text) : cell_null();
}

static uint32_t describe(const struct series *series, const struct column *column)
{
    struct rocpd_ids *ids = series->counters->ids;
    const struct run_counter_set *set = &ids->run->counter_sets.items[series->set];
    struct rocpd_owner owner = rocpd_owner(ids, series->process);
    uint32_t agent = rocpd_agent_of_gpu(ids, series->process, set->gpu);
    bool is_estimate = series->use == USE_KERNELS && counter_set_is_estimated(set);
    /* Of the two marks, AMD's views show only the description. */
    char *description =
        must_format("%s%s%s", is_estimate ? "Estimated from samples of the GPU." : "",
                    is_estimate && *column->description ? " " : "", column->description);
    int64_t row = ROCPD_ADD(
        &ids->file, ROCPD_PMC, cell_number(owner.node), cell_number(owner.process),
        cell_number(agent), cell_constant("GPU"), cell_text(column->name), cell_text(column->name),
        cell_if_any(description), cell_constant(category_of(ids)), cell_text(column->unit),
        cell_constant(column->kind == COLUMN_COUNT ? "RELATIVE" : "ABS"),
        cell_if_any(column->formula), cell_number(column->kind == COLUMN_CONSTANT),
        cell_number(column->kind == COLUMN_DERIVED),
        cell_constant(is_estimate ? "{\"is_estimate\":true}" : "{}"));

    free(description);
    return (uint32_t)row;
}

/* A value that is not known has no row. */
static void add_values(const struct series *series, struct counter_totals *totals, int64_t event)
{
    const struct counter_set *set = &totals->of->set;
    struct map *rows = &series->counters->rows;

    for (uint32_t i = 0; i < set->column_count; i++) {
        double value =
            set->columns[i].uses & series->use ? counter_totals_value(totals, i).value : NAN;
        uint32_t column = series->set * COUNTER_SET_MAX_COLUMNS + i;
        uint64_t key = map_pair(series->process, 2 * column + (series->use == USE_KERNELS));

        if (!isfinite(value))
            continue;
        if (!map_get(rows, key))
            map_put(rows, key, describe(series, &set->columns[i]));
        ROCPD_ADD(&series->counters->ids->file, ROCPD_PMC_EVENT, cell_number(event),
                  cell_number(map_get(rows, key)), cell_real(value));
    }
}

void rocpd_add_kernel_counters(struct rocpd_counters *counters, const struct slice *kernel,
                               int64_t event)
{
    const struct run *run = counters->ids->run;
    uint32_t process = run->tracks.items[kernel->track].process;

    for (uint32_t set = 0; counters->history && set < run->counter_sets.count; set++) {
        struct counter_totals *totals =
            run->counter_sets.items[set].uses & USE_KERNELS
                ? counter_history_of_kernel(counters->history, set, kernel)
                : NULL;

        if (totals)
            add_values(&(struct series){counters, set, process, USE_KERNELS, 0}, totals, event);
    }
}

static void on_span(void *context, const struct counted_span *span, struct counter_totals *totals)
{
    const struct series *series = context;
    struct rocpd_ids *ids = series->counters->ids;
    int64_t event = rocpd_event(ids, rocpd_string(ids, category_of(ids)), 0, 0, span->flow);
    char extra[96];

    snprintf(extra, sizeof(extra),
             span->lost_samples ? "{\"duration_ns\":%" PRIu64 ",\"lost_samples\":%" PRIu64 "}"
                                : "{\"duration_ns\":%" PRIu64 "}",
             span->end - span->start, span->lost_samples);
    ROCPD_ADD(&ids->file, ROCPD_SAMPLE, cell_number(series->track), rocpd_time(ids, span->start),
              cell_number(event), cell_text(extra));
    add_values(series, totals, event);
}

static int64_t add_track(struct rocpd_ids *ids, const struct run_counter_set *set, uint32_t process)
{
    struct rocpd_owner owner = rocpd_owner(ids, process);
    char *name = must_format("GPU %u counters", ids->run->gpus.items[set->gpu - 1].index);
    uint32_t string = rocpd_string(ids, name);

    free(name);
    return ROCPD_ADD(&ids->file, ROCPD_TRACK, cell_number(owner.node), cell_number(owner.process),
                     cell_null(), cell_number(string));
}

void rocpd_add_streams(struct rocpd_counters *counters, const struct selection *selection)
{
    struct rocpd_ids *ids = counters->ids;
    bool were_serialised = false;

    for (uint32_t index = 0; counters->history && index < ids->run->counter_sets.count; index++) {
        const struct run_counter_set *set = &ids->run->counter_sets.items[index];
        uint32_t process = counter_set_process(ids->run, set, selection);

        were_serialised |= process && !counter_set_is_estimated(set);
        if (process && set->uses & USE_STREAM)
            counter_history_visit(counters->history, index, selection, on_span,
                                  &(struct series){counters, index, process - 1, USE_STREAM,
                                                   add_track(ids, set, process - 1)});
    }
    if (were_serialised)
        ROCPD_ADD(&ids->file, ROCPD_METADATA, cell_constant("sonde_kernels_serialised"),
                  cell_number(1));
}
