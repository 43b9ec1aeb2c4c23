/* The counters in results.json: a value for each kernel (--pmc), and samples over time (--spm). */
#include <math.h>

#include "export/json/text.h"
#include "export/rocprofv3/owners.h"

#define OUTSIDE_KERNELS "[outside any kernel]"

struct pass {
    struct results_writer *writer;
    uint32_t index;
    const struct run_counter_set *of;
    uint64_t dispatches;
    bool has_record; /* the open entry has */
    /* For samples. */
    struct sample_owners owners;
    bool has_entry;
    struct dispatch owner; /* of the open entry; its id is 0 if it is no kernel that was traced */
    uint64_t lost_samples;
};

static bool concerns(const struct results_writer *writer, const struct run_counter_set *of)
{
    const char *host = writer->run->processes.items[writer->choice.process].host;

    return of->process ? of->process == writer->choice.process + 1
                       : !strcmp(writer->run->gpus.items[of->gpu - 1].host, host ? host : "");
}

static void put_value(FILE *out, double value)
{
    if (!isfinite(value))
        fputs("null", out);
    else if (value == trunc(value) && fabs(value) < 0x1p63)
        fprintf(out, "%" PRId64, (int64_t)value);
    else
        fprintf(out, "%.17g", value);
}

/* One for each hardware instance. `sample` is NULL for the totals of a kernel. */
static void put_records(struct pass *pass, struct counter_totals *totals,
                        const struct counted_span *sample)
{
    FILE *out = pass->writer->out;

    for (size_t i = 0; i < pass->of->set.column_count; i++) {
        const struct column *column = &pass->of->set.columns[i];

        if (!(column->uses & (sample ? USE_STREAM : USE_KERNELS)))
            continue;

        const double *values = counter_totals_instances(totals, i);
        uint64_t id = results_id(&pass->writer->counters, column->name);
        for (uint32_t instance = 0; instance < (values ? column->instances : 1); instance++) {
            fprintf(out, "%s\n {\"counter_id\":" HANDLE ",\"instance_id\":%u,\"value\":",
                    pass->has_record ? "," : "", id, instance);
            put_value(out, values ? values[instance] : counter_totals_value(totals, i).value);
            if (sample)
                fprintf(out, ",\"timestamp\":%" PRIu64, results_time(pass->writer, sample->end));
            fputc('}', out);
            pass->has_record = true;
        }
    }
}

static void begin_records(struct pass *pass)
{
    fputs("},\"records\":[", pass->writer->out);
    pass->has_record = false;
}

static void begin_kernel(struct pass *pass, const struct dispatch *dispatch)
{
    struct results_writer *writer = pass->writer;

    results_begin_item(writer);
    results_put_launcher(writer, &dispatch->slice);
    fputs("\"dispatch_data\":{", writer->out);
    results_put_span(writer, dispatch->slice.flow, dispatch->slice.start, dispatch->slice.end);
    results_put_dispatch_info(writer, dispatch);
    begin_records(pass);
}

static void on_kernel(void *context, const struct slice *slice)
{
    struct pass *pass = context;
    struct results_writer *writer = pass->writer;
    const struct run *run = writer->run;

    if (run->labels.items[slice->label].category != CATEGORY_GPU_KERNEL ||
        run->tracks.items[slice->track].process != writer->choice.process)
        return;
    pass->dispatches++;

    struct counter_totals *totals =
        counter_set_covers(run, pass->of, slice)
            ? counter_history_of_kernel(writer->history, pass->index, slice)
            : NULL;
    if (!totals)
        return;
    begin_kernel(pass, &(struct dispatch){*slice, pass->dispatches});
    put_records(pass, totals, NULL);
    fprintf(writer->out, "],\"is_estimate\":%s,\"is_shorter_than_interval\":%s}",
            pass->of->set.source == SPANS_OF_DEVICE ? "true" : "false",
            counter_history_is_too_short(writer->history, pass->index, slice) ? "true" : "false");
}

/* Readers want a dispatch for each sample, so one with an id of its own stands in. */
static void begin_untraced(struct pass *pass, const struct counted_span *span)
{
    struct results_writer *writer = pass->writer;
    bool is_outside = pass->of->set.source == SPANS_OF_DEVICE;
    const char *name = is_outside ? OUTSIDE_KERNELS : writer->run->labels.items[span->kernel].name;

    results_begin_item(writer);
    fprintf(writer->out,
            "\"outside_kernels\":%s,\"thread_id\":0,\"stream_id\":{\"handle\":0},"
            "\"dispatch_data\":{\"correlation_id\":{\"internal\":%" PRIu64 ",\"external\":0},"
            "\"dispatch_info\":{\"agent_id\":" HANDLE ",\"queue_id\":{\"handle\":%u},"
            "\"kernel_id\":%" PRIu64 ",\"dispatch_id\":%" PRIu64 "}",
            is_outside ? "true" : "false", span->flow ? span->flow : ++writer->correlations,
            results_agent(pass->of->gpu), UINT32_MAX, results_id(&writer->kernels, name),
            ++writer->dispatches);
    begin_records(pass);
}

static void end_samples(struct pass *pass)
{
    if (pass->has_entry)
        fprintf(pass->writer->out, "],\"lost_samples\":%" PRIu64 "}", pass->lost_samples);
    pass->has_entry = false;
    pass->lost_samples = 0;
}

static void on_sample(void *context, const struct counted_span *span, struct counter_totals *totals)
{
    struct pass *pass = context;
    const struct results_writer *writer = pass->writer;
    const struct dispatch *found = sample_owners_find(&pass->owners, span);
    const struct dispatch owner =
        found ? *found : (struct dispatch){.slice = {.label = span->kernel, .flow = span->flow}};
    bool is_ours =
        found ? writer->run->tracks.items[owner.slice.track].process == writer->choice.process
              : pass->of->process || writer->choice.keeps_outside;
    if (!is_ours || owner.id != pass->owner.id || owner.slice.flow != pass->owner.slice.flow ||
        owner.slice.label != pass->owner.slice.label)
        end_samples(pass);
    if (!is_ours)
        return;
    if (!pass->has_entry && found)
        begin_kernel(pass, found);
    else if (!pass->has_entry)
        begin_untraced(pass, span);
    pass->has_entry = true;
    pass->owner = owner;
    pass->lost_samples += span->lost_samples;
    if (!span->lost_samples)
        put_records(pass, totals, span);
}

static int put_samples(struct pass *pass)
{
    sample_owners_open(&pass->owners, pass->writer->run, pass->of);
    counter_history_visit(pass->writer->history, pass->index, &SELECT_ALL, on_sample, pass);
    end_samples(pass);
    return sample_owners_close(&pass->owners);
}

static int put_list(struct results_writer *writer, const char *key, enum column_use use)
{
    struct run *run = writer->run;
    int status = 0;

    results_begin_list(writer, key);
    for (uint32_t i = 0; i < run->counter_sets.count && !status; i++) {
        struct pass pass = {writer, i, .of = &run->counter_sets.items[i]};

        if (!writer->history || !(pass.of->uses & use) || !concerns(writer, pass.of))
            continue;
        if (use == USE_STREAM)
            status = put_samples(&pass);
        else
            replay(run, &SELECT_ALL, &(struct visitor){.slice = on_kernel}, &pass,
                   "writing the counters");
    }
    fputc(']', writer->out);
    return status;
}

int results_put_counts(struct results_writer *writer)
{
    int status = put_list(writer, "counter_collection", USE_KERNELS);

    fputs(",\n", writer->out);
    return status ? status : put_list(writer, "spm_counter_collection", USE_STREAM);
}

/* From `DIMENSION_INSTANCE[0:15] DIMENSION_XCC[0:7]`. */
static void put_dimensions(FILE *out, const char *text)
{
    text_vec words = text_split(text, " [:]");

    fputs(",\"dimensions\":[", out);
    for (size_t i = 0; i + 2 < words.count; i += 3) {
        fputs(i ? ",{\"name\":" : "{\"name\":", out);
        json_text_put(out, words.items[i]);
        fprintf(out, ",\"instance_size\":%lu}", strtoul(words.items[i + 2], NULL, 10) + 1);
    }
    fputc(']', out);
    text_vec_free(&words);
}

static void put_counter(struct results_writer *writer, const struct run_counter_set *of,
                        const struct column *column)
{
    const char *const texts[][2] = {{"name", column->name},
                                    {"description", column->description},
                                    {"expression", column->formula},
                                    {"unit", column->unit}};
    const uint64_t intervals[] = {of->set.interval_ns, of->set.interval_cycles};

    results_begin_item(writer);
    fprintf(writer->out,
            "\"id\":" HANDLE ",\"agent_id\":" HANDLE ",\"is_constant\":%d,\"is_derived\":%d",
            results_id(&writer->counters, column->name), results_agent(of->gpu),
            column->kind == COLUMN_CONSTANT, column->kind == COLUMN_DERIVED);
    for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
        fprintf(writer->out, ",\"%s\":", texts[i][0]);
        json_text_put(writer->out, texts[i][1]);
    }
    for (size_t i = 0; i < ARRAY_SIZE(intervals); i++) {
        fprintf(writer->out, ",\"sample_interval_%s\":", i ? "cycles" : "ns");
        put_value(writer->out, intervals[i] ? (double)intervals[i] : NAN);
    }
    put_dimensions(writer->out, column->dimensions);
    fputc('}', writer->out);
}

void results_put_counters(struct results_writer *writer)
{
    results_begin_list(writer, "counters");
    vec_each (of, &writer->run->counter_sets)
        for (size_t i = 0; concerns(writer, of) && i < of->set.column_count; i++)
            if (of->set.columns[i].uses & (USE_KERNELS | USE_STREAM))
                put_counter(writer, of, &of->set.columns[i]);
    fputc(']', writer->out);
}
