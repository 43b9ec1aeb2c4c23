#include "export/pftrace/counters.h"

#include <math.h>

#include "analysis/counter_history.h"
#include "analysis/counter_sets.h"
#include "export/pftrace/annotations.h"
#include "export/pftrace/metrics.h"

struct stream {
    struct pftrace_exporter *exporter;
    const struct run_counter_set *set;
    uint32_t process;
    struct pftrace_counter tracks[COUNTER_SET_MAX_COLUMNS]; /* no uuid until it has a value */
    struct pftrace_row losses;
    bool has_span;
    uint64_t end; /* of the last span */
};

static void annotate_columns(byte_vec *out, struct counter_totals *totals)
{
    const struct counter_set *set = &totals->of->set;

    for (size_t i = 0; i < set->column_count; i++) {
        if (!(set->columns[i].uses & USE_KERNELS))
            continue;

        double value = counter_totals_value(totals, i).value;
        if (isfinite(value))
            pftrace_annotate_real(out, set->columns[i].name, value);
    }
}

void pftrace_annotate_counters(struct pftrace_exporter *exporter, const struct slice *kernel)
{
    const struct run *run = exporter->run;
    byte_vec *out = &exporter->file.packets;
    bool was_serialised = false;

    for (uint32_t index = 0; exporter->history && index < run->counter_sets.count; index++) {
        const struct run_counter_set *set = &run->counter_sets.items[index];

        if (!counter_set_covers(run, set, kernel))
            continue;
        was_serialised |= !counter_set_is_estimated(set);
        if (!(set->uses & USE_KERNELS))
            continue;

        struct counter_totals *totals = counter_history_of_kernel(exporter->history, index, kernel);
        if (totals)
            annotate_columns(out, totals);
        if (!totals || set->why_unavailable)
            pftrace_annotate_text(out, "counters", "unavailable");
        else if (counter_history_is_too_short(exporter->history, index, kernel))
            pftrace_annotate_text(out, "counters", "estimated; shorter than the interval");
        else
            pftrace_annotate_text(out, "counters",
                                  counter_set_is_estimated(set) ? "estimated" : "exact");
    }
    if (was_serialised)
        pftrace_annotate(out, "serialised", ANNOTATION_BOOL, 1);
}

static uint32_t gpu_index(const struct stream *stream)
{
    return stream->exporter->run->gpus.items[stream->set->gpu - 1].index;
}

/* NAN leaves a gap. */
static void put_value(struct stream *stream, size_t index, uint64_t time, double value)
{
    const struct column *column = &stream->set->set.columns[index];
    struct pftrace_exporter *exporter = stream->exporter;
    bool is_rocprof = exporter->style.is_rocprof;

    if (!stream->tracks[index].uuid && !isfinite(value))
        return;
    if (!stream->tracks[index].uuid) {
        char *name = must_format(is_rocprof ? "GPU [%u] %s (S)" : "GPU %u %s", gpu_index(stream),
                                 column->name);

        stream->tracks[index] = (struct pftrace_counter){
            pftrace_describe_counter(&exporter->tracks, stream->process, name, column->unit,
                                     is_rocprof ? "rocm_counter_collection" : NULL),
            1};
        free(name);
    }
    pftrace_put_point(exporter, stream->tracks[index], time, isfinite(value) ? value : NAN);
}

/* Between a process's kernels it does nothing to count. Of a whole GPU, nothing is known. */
static void put_pause(struct stream *stream)
{
    const struct counter_set *set = &stream->set->set;

    for (size_t i = 0; stream->has_span && i < set->column_count; i++)
        if (stream->tracks[i].uuid && set->columns[i].kind != COLUMN_CONSTANT)
            put_value(stream, i, stream->end, set->source == SPANS_OF_DEVICE ? NAN : 0);
}

static void put_loss(struct stream *stream, const struct counted_span *span)
{
    struct pftrace_exporter *exporter = stream->exporter;

    if (!stream->losses.sequence)
        pftrace_start_row(&exporter->tracks, stream->process,
                          must_format("GPU %u lost counter samples", gpu_index(stream)),
                          &stream->losses);

    struct pftrace_event packet =
        pftrace_open_event(exporter, &stream->losses, TYPE_SLICE_BEGIN, span->start,
                           &(struct pftrace_title){pftrace_spare_title_id(exporter->run),
                                                   CATEGORY_GPU_METRIC, "lost"});
    pftrace_annotate(&exporter->file.packets, "samples", ANNOTATION_UINT, span->lost_samples);
    pftrace_close_event(exporter, packet);
    pftrace_end_slice(exporter, &stream->losses, span->end);
}

static void on_span(void *context, const struct counted_span *span, struct counter_totals *totals)
{
    struct stream *stream = context;
    const struct counter_set *set = &stream->set->set;

    if (span->start > stream->end)
        put_pause(stream);
    if (span->lost_samples)
        put_loss(stream, span);
    for (size_t i = 0; i < set->column_count; i++)
        if (set->columns[i].uses & USE_STREAM)
            put_value(stream, i, span->start, counter_totals_value(totals, i).value);
    stream->has_span = true;
    stream->end = MAX(stream->end, span->end);
}

void pftrace_put_streams(struct pftrace_exporter *exporter)
{
    const struct run *run = exporter->run;

    for (uint32_t index = 0; exporter->history && index < run->counter_sets.count; index++) {
        const struct run_counter_set *set = &run->counter_sets.items[index];
        uint32_t process = counter_set_process(run, set, exporter->selection);

        if (!process || !(set->uses & USE_STREAM))
            continue;

        struct stream stream = {exporter, set, .process = process - 1};
        counter_history_visit(exporter->history, index, exporter->selection, on_span, &stream);
        if (stream.end <= exporter->selection->to)
            put_pause(&stream);
    }
}
