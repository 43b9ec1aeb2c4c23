/* A Perfetto trace: regions, GPU work with arrows from its launches, counters, samples and waits.
 */
#include "export/pftrace/pftrace.h"

#include "analysis/counter_history.h"
#include "export/pftrace/annotations.h"
#include "export/pftrace/counters.h"
#include "export/pftrace/exchanges.h"
#include "export/pftrace/frames.h"
#include "export/pftrace/gpu.h"
#include "export/pftrace/merging.h"
#include "export/pftrace/metrics.h"
#include "export/pftrace/thinning.h"

#define WAIT_STACK_FRAMES 32

/* Series of samples. Those of overflows go by their label. */
#define CPU_SAMPLES UINT32_MAX
#define WAITS (UINT32_MAX - 1)

static inline struct pftrace_title title_of(const struct pftrace_exporter *exporter, uint32_t label)
{
    const struct label *known = &exporter->run->labels.items[label];

    return (struct pftrace_title){label, known->category, known->name};
}

/* rocprof-sys repeats a slice's times among its annotations. */
static inline bool has_rocprof_annotations(const struct pftrace_exporter *exporter)
{
    return exporter->style.is_rocprof && !exporter->style.omits_annotations;
}

static inline void annotate_time(struct pftrace_exporter *exporter, const char *name, uint64_t time)
{
    if (has_rocprof_annotations(exporter))
        pftrace_annotate(&exporter->file.packets, name, ANNOTATION_UINT,
                         exporter->run->start_monotonic_ns + time);
}

static inline void annotate_extras(struct pftrace_exporter *exporter, const struct extras *extras)
{
    if (unlikely(extras) && !exporter->style.omits_annotations)
        pftrace_annotate_extras(&exporter->file.packets, exporter->run, extras);
}

static inline void put_flow(struct pftrace_exporter *exporter, uint64_t flow)
{
    if (!flow)
        return;
    pb_fixed(&exporter->file.packets, TRACK_EVENT_FLOW, &(uint64_t){flow ^ exporter->flow_salt});
    if (has_rocprof_annotations(exporter))
        pftrace_annotate(&exporter->file.packets, "corr_id", ANNOTATION_UINT, flow);
}

void pftrace_put_begin(struct pftrace_exporter *exporter, const struct region *region)
{
    if (pftrace_only_counts(exporter, 1))
        return;

    struct pftrace_title title = title_of(exporter, region->label);
    struct pftrace_event packet =
        pftrace_open_event(exporter, pftrace_regions(&exporter->tracks, region->track),
                           TYPE_SLICE_BEGIN, region->start, &title);

    put_flow(exporter, region->flow);
    if (unlikely(label_is_switched_off(&exporter->run->labels.items[region->label])))
        pftrace_annotate_switching_off(exporter, region->label);
    annotate_time(exporter, "begin_ns", region->start);
    annotate_extras(exporter, region->extras);
    if (unlikely(region->bytes || region->stack) && !exporter->style.omits_annotations)
        pftrace_annotate_call(exporter, region);
    pftrace_close_event(exporter, packet);
}

static void on_begin(void *context, const struct region *region)
{
    struct pftrace_exporter *exporter = context;

    if (exporter->detail.grain[DETAIL_SLICES])
        pftrace_merge_begin(exporter, region);
    else
        pftrace_put_begin(exporter, region);
    if (unlikely(region->bytes) &&
        exporter->run->labels.items[region->label].category == CATEGORY_COLLECTIVE)
        pftrace_put_traffic(exporter, region);
}

static void on_end(void *context, const struct region *region)
{
    struct pftrace_exporter *exporter = context;
    struct exchange_arguments exchanged;

    detail_count_span(&exporter->census.spans[DETAIL_SLICES], region->end - region->start);
    if (exporter->detail.grain[DETAIL_SLICES] && pftrace_merge_end(exporter, region)) {
        if (unlikely(exchanges_may_end(&exporter->exchanges, region)))
            pftrace_put_merged_exchanges(exporter, region);
        return;
    }
    exchanged.count = 0;
    if (unlikely(exchanges_may_end(&exporter->exchanges, region)))
        pftrace_put_exchanges(exporter, region, &exchanged);
    if (pftrace_only_counts(exporter, 1))
        return;

    struct pftrace_event packet =
        pftrace_open_event(exporter, pftrace_regions(&exporter->tracks, region->track),
                           TYPE_SLICE_END, region->end, NULL);

    /* Without this the slice would mislead, so it stays even if other annotations go. */
    if (unlikely(region->how != REGION_CLOSED))
        pftrace_annotate(&exporter->file.packets, region->how == REGION_CUT ? "cut" : "left_open",
                         ANNOTATION_BOOL, 1);
    annotate_time(exporter, "end_ns", region->end);
    annotate_extras(exporter, region->extras);
    if (unlikely(exchanged.count) && !exporter->style.omits_annotations)
        pftrace_annotate_arguments(&exporter->file.packets, exchanged.items, exchanged.count);
    pftrace_close_event(exporter, packet);
}

static void on_early_exchanges(void *context, const struct region *region)
{
    exchanges_hold(&((struct pftrace_exporter *)context)->exchanges, region);
}

/* Gives whether a slice in a lane is to be written as it is. */
static bool stands_alone(struct pftrace_exporter *exporter, uint32_t track, uint32_t title,
                         uint64_t start, uint64_t end)
{
    detail_count_span(&exporter->census.spans[DETAIL_SLICES], end - start);
    if (exporter->detail.grain[DETAIL_SLICES] &&
        pftrace_merge_slice(exporter, track, title, start, end))
        return false;
    return !pftrace_only_counts(exporter, 2);
}

static void on_slice(void *context, const struct slice *slice)
{
    struct pftrace_exporter *exporter = context;

    if (!stands_alone(exporter, slice->track, slice->label, slice->start, slice->end))
        return;

    struct pftrace_row *lane = pftrace_lane(&exporter->tracks, slice->track, slice->start);
    struct pftrace_title title = title_of(exporter, slice->label);
    struct pftrace_event packet =
        pftrace_open_event(exporter, lane, TYPE_SLICE_BEGIN, slice->start, &title);

    put_flow(exporter, slice->flow);
    annotate_time(exporter, "begin_ns", slice->start);
    annotate_time(exporter, "end_ns", slice->end);
    if (!exporter->style.omits_annotations)
        pftrace_annotate_work(exporter, slice);
    /* They were asked for by name, so they stay even if other annotations go. */
    pftrace_annotate_counters(exporter, slice);
    pftrace_close_event(exporter, packet);
    pftrace_end_slice(exporter, lane, slice->end);
}

static void on_mark(void *context, const struct instant *mark)
{
    struct pftrace_exporter *exporter = context;

    if (pftrace_merge_mark(exporter, mark))
        return;
    exporter->census.events[DETAIL_MARKS]++;

    struct pftrace_title title = title_of(exporter, mark->label);
    struct pftrace_event packet = pftrace_open_mark(
        exporter, pftrace_regions(&exporter->tracks, mark->track), mark->time, &title);

    annotate_extras(exporter, mark->extras);
    pftrace_close_event(exporter, packet);
}

static void on_value(void *context, const struct instant *value)
{
    pftrace_put_value(context, value);
}

static void on_overflow(void *context, const struct overflow *overflow)
{
    struct pftrace_exporter *exporter = context;
    struct overflow kept = *overflow;
    uint64_t before = exporter->file.events;

    if (pftrace_keeps_sample(exporter, kept.track, kept.label, &kept.count))
        pftrace_draw_overflow(exporter, &kept);
    exporter->census.events[DETAIL_SAMPLES] += exporter->file.events - before;
}

static uint32_t intern_module(struct pftrace_exporter *exporter, const char *module)
{
    byte_vec *out = &exporter->file.packets;
    uint32_t id = 1 + strset_add(&exporter->run->strings, module, strlen(module));

    if (!pftrace_is_news(exporter, SENT_MODULE, 0, id))
        return id;
    pftrace_intern(out, INTERNED_BUILD_ID, id, "");
    pftrace_intern(out, INTERNED_MAPPING_PATH, id, module + (*module == '/'));

    size_t mapping = pb_open(out, INTERNED_MAPPING);
    pb_number(out, ENTRY_ID, id);
    pb_number(out, MAPPING_BUILD_ID, id);
    pb_number(out, MAPPING_PATH, id);
    pb_close(out, mapping);
    return id;
}

static void intern_function(struct pftrace_exporter *exporter, uint32_t index)
{
    const struct function *function = &exporter->run->functions.items[index];
    byte_vec *out = &exporter->file.packets;
    uint32_t module = intern_module(exporter, function->module);

    pftrace_intern(out, INTERNED_FUNCTION_NAME, index + 1, function->name);

    size_t frame = pb_open(out, INTERNED_FRAME);
    pb_number(out, ENTRY_ID, index + 1);
    pb_number(out, FRAME_NAME, index + 1);
    pb_number(out, FRAME_MAPPING, module);
    pb_number(out, FRAME_ADDRESS, index + 1);
    pb_close(out, frame);
}

static void intern_path(struct pftrace_exporter *exporter, uint32_t path)
{
    const struct run *run = exporter->run;
    byte_vec *out = &exporter->file.packets;
    size_t interned = pb_open(out, PACKET_INTERNED);
    id_vec chain = {0};

    for (uint32_t at = path; at; at = run->paths.items[at].caller) {
        vec_push(&chain, run->paths.items[at].function);
        if (pftrace_is_news(exporter, SENT_FUNCTION, 0, *vec_last(&chain)))
            intern_function(exporter, *vec_last(&chain));
    }

    size_t callstack = pb_open(out, INTERNED_CALLSTACK);
    pb_number(out, ENTRY_ID, path);
    while (chain.count)
        pb_number(out, CALLSTACK_FRAME, chain.items[--chain.count] + 1);
    pb_close(out, callstack);
    pb_close(out, interned);
    vec_free(&chain);
}

/* Perfetto gives every sample the same weight, so a wait is drawn as a slice instead. */
static void put_wait(struct pftrace_exporter *exporter, const struct sample *sample, uint32_t path)
{
    const struct run *run = exporter->run;
    uint32_t leaf = run->paths.items[path].function;
    struct pftrace_title title = {(uint32_t)run->labels.count + leaf, PFTRACE_WAIT,
                                  run->functions.items[leaf].name};
    uint64_t start = sample->time - MIN(sample->weight_ns, sample->time);

    if (!stands_alone(exporter, sample->track, title.id, start, sample->time))
        return;

    /* Waits of one thread never overlap but by rounding, so they keep to one lane. */
    struct pftrace_row *lane = pftrace_lane(&exporter->tracks, sample->track, UINT64_MAX);
    struct pftrace_event packet =
        pftrace_open_event(exporter, lane, TYPE_SLICE_BEGIN, start, &title);
    char *callers = run_path_text(run, run->paths.items[path].caller, WAIT_STACK_FRAMES);

    if (*callers && !exporter->style.omits_annotations)
        pftrace_annotate_text(&exporter->file.packets, "called_from", callers);
    free(callers);
    pftrace_close_event(exporter, packet);
    pftrace_end_slice(exporter, lane, sample->time);
}

/* Perfetto makes its flame graphs from these. */
static void put_sample(struct pftrace_exporter *exporter, const struct sample *sample)
{
    byte_vec *out = &exporter->file.packets;
    uint32_t path = exporter->run->stacks.items[sample->stack].path;
    int tid = pftrace_describe_track(&exporter->tracks, sample->track)->tid;
    int pid = pftrace_pid(&exporter->tracks, exporter->run->tracks.items[sample->track].process);
    struct pftrace_event packet = {pftrace_open_shared_packet(exporter, sample->time), 0};
    if (pftrace_is_news(exporter, SENT_PATH, 0, path))
        intern_path(exporter, path);
    packet.event = pb_open(out, PACKET_PERF_SAMPLE);
    pb_number(out, PERF_SAMPLE_CPU, 0);
    pb_number(out, PERF_SAMPLE_PID, (uint64_t)pid);
    pb_number(out, PERF_SAMPLE_TID, (uint64_t)tid);
    pb_number(out, PERF_SAMPLE_CALLSTACK, path);
    pb_number(out, PERF_SAMPLE_MODE, MODE_USER);
    pb_number(out, PERF_SAMPLE_CLOCK, exporter->sampled_ns += sample->weight_ns);
    pftrace_close_event(exporter, packet);
}

/* A wait that is as long as a kept sample stands for itself. */
static bool keeps_sample(struct pftrace_exporter *exporter, struct sample *sample)
{
    bool waits = sample->flags & SAMPLE_WAITING;

    return (waits && sample->weight_ns / MAX(exporter->run->sample_period_ns, 1) >=
                         exporter->detail.grain[DETAIL_SAMPLES]) ||
           pftrace_keeps_sample(exporter, sample->track, waits ? WAITS : CPU_SAMPLES,
                                &sample->weight_ns);
}

static void on_sample(void *context, const struct sample *sample)
{
    struct pftrace_exporter *exporter = context;
    bool waits = sample->flags & SAMPLE_WAITING;
    struct sample kept = *sample;

    if (sample->extras)
        pftrace_put_amounts(exporter, sample);
    if (waits && !exporter->style.is_rocprof) {
        put_wait(exporter, sample, exporter->run->stacks.items[sample->stack].path);
        return;
    }
    if (!keeps_sample(exporter, &kept))
        return;

    uint64_t before = exporter->file.events;
    if (exporter->style.is_rocprof)
        pftrace_draw_sample(exporter, &kept);
    if (!waits)
        put_sample(exporter, &kept);
    exporter->census.events[DETAIL_SAMPLES] += exporter->file.events - before;
}

const struct visitor pftrace_visitor = {on_begin,
                                        on_end,
                                        on_slice,
                                        on_sample,
                                        .mark = on_mark,
                                        .value = on_value,
                                        .overflow = on_overflow,
                                        .early_exchanges = on_early_exchanges};

/* The files of rocprof-sys are merged by joining them end to end, so no two may share an id. */
static void set_apart(struct pftrace_exporter *exporter)
{
    uint64_t identity = timeline_identity(exporter->run, exporter->selection);

    exporter->file.first_sequence = (uint32_t)(identity >> 33);
    exporter->tracks.last_uuid = identity >> 1;
    exporter->flow_salt = identity << 16 >> 1;
}

static int compare_keys(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

/*
 * Processes first and by rank, so that they keep their real ids; threads even if they recorded
 * nothing. In files that may be joined, those of the run's other files take their ids too.
 */
static void describe_owners(struct pftrace_exporter *exporter)
{
    const struct run *run = exporter->run;
    struct pftrace_tracks *tracks = &exporter->tracks;
    VEC(uint64_t) by_rank = {0};

    for (uint32_t index = 0; index < run->processes.count; index++)
        vec_push(&by_rank, (uint64_t)(uint32_t)run->processes.items[index].rank << 32 | index);
    vec_sort(&by_rank, compare_keys);
    vec_each (key, &by_rank) {
        const struct run_process *process = &run->processes.items[(uint32_t)*key];

        if (selection_has_process(exporter->selection, process))
            pftrace_pid(tracks, (uint32_t)*key);
        else if (exporter->style.is_rocprof)
            pftrace_take_id(tracks, (uint64_t)process->pid);
    }
    vec_free(&by_rank);
    vec_each (track, &run->tracks) {
        const struct run_process *process = &run->processes.items[track->process];

        if (track->kind != TRACK_THREAD)
            continue;
        if (selection_has_track(exporter->selection, run, track))
            pftrace_describe_track(tracks, (uint32_t)(track - run->tracks.items));
        else if (exporter->style.is_rocprof &&
                 (!track->number || track->number != (uint64_t)process->pid))
            pftrace_take_id(tracks, track->number);
    }
}

void pftrace_open(struct pftrace_exporter *exporter, const struct pftrace_pass *pass)
{
    const struct selection *selection = pass->selection;
    struct timeline_style style = pass->style;
    struct run *run = pass->run;

    *exporter = (struct pftrace_exporter){
        run, selection, style, .tracks = {style.is_rocprof, run, .file = &exporter->file},
        .detail = pass->detail};
    exporter->exchanges = (struct exchanges){run, selection, .is_rocprof = style.is_rocprof};
    exporter->history = counter_history_of(run);
    pftrace_file_open(&exporter->file, pass->out,
                      pass->only_counts   ? 0
                      : style.most_events ? style.most_events
                                          : UINT64_MAX);
    vec_at(&exporter->last_sent_on, (size_t)2 * pftrace_title_count(run));
    if (style.is_rocprof)
        set_apart(exporter);

    size_t packet = pftrace_packet_open(&exporter->file, PFTRACE_SHARED_SEQUENCE);
    pb_number(&exporter->file.packets, PACKET_FLAGS, FLAG_STATE_CLEARED);
    pftrace_packet_close(&exporter->file, packet);
    describe_owners(exporter);

    struct exchange_arguments facts;
    exchanges_describe_clocks(run, &facts);
    pftrace_put_notice(exporter, &facts);
    pftrace_put_metadata(exporter, &facts);
}

void pftrace_replay(struct pftrace_exporter *exporter, const struct visitor *visitor)
{
    replay(exporter->run, exporter->selection, visitor, exporter,
           exporter->file.out ? "writing the trace" : "measuring the trace");
    pftrace_finish_merging(exporter);
}

void pftrace_close(struct pftrace_exporter *exporter, struct pftrace_pass *pass)
{
    pftrace_finish_drawing(exporter);
    pftrace_put_streams(exporter);
    pftrace_finish_thinning(exporter);
    pftrace_file_close(&exporter->file);
    pftrace_tracks_free(&exporter->tracks);
    for (size_t i = 0; i < SENT_KINDS; i++)
        map_free(&exporter->sent[i]);
    vec_free(&exporter->last_sent_on);
    vec_free(&exporter->counters);
    vec_free(&exporter->traffic);
    vec_free(&exporter->traffic_uuids);
    exchanges_free(&exporter->exchanges);
    map_free(&exporter->counter_links);
    text_vec_free(&exporter->merged_names);
    pass->size = exporter->file.size;
    pass->census = exporter->census;
    /* Whatever is of no other kind belongs to a slice. */
    pass->census.events[DETAIL_SLICES] = exporter->file.events - detail_events(&exporter->census);
}

void pftrace_write(struct pftrace_pass *pass)
{
    struct pftrace_exporter exporter;

    pftrace_open(&exporter, pass);
    pftrace_replay(&exporter, &pftrace_visitor);
    pftrace_close(&exporter, pass);
}
