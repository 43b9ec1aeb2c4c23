/* A Perfetto trace: regions, GPU work with arrows from its launches, counters, samples and waits.
 */
#include "export/pftrace.h"

#include <inttypes.h>

#include "base/text.h"
#include "export/export.h"

#define WAIT_STACK_FRAMES 32

static inline struct pftrace_title title_of(const struct pftrace_exporter *exporter, uint32_t label)
{
    const struct label *known = &exporter->run->labels.items[label];

    return (struct pftrace_title){label, known->category, known->name};
}

/* With a `text`, that is the value. */
static void annotate(byte_vec *out, const char *name, unsigned field, uint64_t value,
                     const char *text)
{
    size_t annotation = pb_open(out, TRACK_EVENT_ANNOTATION);

    pftrace_text(out, ANNOTATION_NAME, name);
    if (text)
        pftrace_text(out, field, text);
    else
        pb_number(out, field, value);
    pb_close(out, annotation);
}

static void on_begin(void *context, const struct region *region)
{
    struct pftrace_exporter *exporter = context;
    struct pftrace_title title = title_of(exporter, region->label);
    struct pftrace_event packet =
        pftrace_open_event(exporter, pftrace_regions(&exporter->tracks, region->track),
                           TYPE_SLICE_BEGIN, region->start, &title);

    if (region->flow)
        pb_fixed(&exporter->file.packets, TRACK_EVENT_FLOW, &region->flow);
    pftrace_close_event(exporter, packet);
}

static void on_end(void *context, const struct region *region)
{
    struct pftrace_exporter *exporter = context;
    struct pftrace_event packet =
        pftrace_open_event(exporter, pftrace_regions(&exporter->tracks, region->track),
                           TYPE_SLICE_END, region->end, NULL);

    if (unlikely(region->how != REGION_CLOSED))
        annotate(&exporter->file.packets, region->how == REGION_CUT ? "cut" : "left_open",
                 ANNOTATION_BOOL, 1, NULL);
    pftrace_close_event(exporter, packet);
}

static void on_slice(void *context, const struct slice *slice)
{
    struct pftrace_exporter *exporter = context;
    struct pftrace_row *lane = pftrace_lane(&exporter->tracks, slice->track, slice->start);
    struct pftrace_title title = title_of(exporter, slice->label);
    struct pftrace_event packet =
        pftrace_open_event(exporter, lane, TYPE_SLICE_BEGIN, slice->start, &title);

    if (slice->flow)
        pb_fixed(&exporter->file.packets, TRACK_EVENT_FLOW, &slice->flow);
    if (slice->bytes)
        annotate(&exporter->file.packets, "bytes", ANNOTATION_UINT, slice->bytes, NULL);
    pftrace_close_event(exporter, packet);
    pftrace_end_slice(exporter, lane, slice->end);
}

static void on_mark(void *context, const struct instant *mark)
{
    struct pftrace_exporter *exporter = context;
    struct pftrace_title title = title_of(exporter, mark->label);

    pftrace_close_event(
        exporter, pftrace_open_event(exporter, pftrace_regions(&exporter->tracks, mark->track),
                                     TYPE_INSTANT, mark->time, &title));
}

static void on_value(void *context, const struct instant *value)
{
    struct pftrace_exporter *exporter = context;
    const struct label *label = &exporter->run->labels.items[value->label];
    struct pftrace_counter counter = {value->label, label->name, label->unit, NULL};

    pftrace_put_value(exporter, exporter->run->tracks.items[value->track].process, &counter,
                      value->time, value->value);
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
    /* Waits of one thread never overlap but by rounding, so they keep to one lane. */
    struct pftrace_row *lane = pftrace_lane(&exporter->tracks, sample->track, UINT64_MAX);
    struct pftrace_event packet =
        pftrace_open_event(exporter, lane, TYPE_SLICE_BEGIN,
                           sample->time - MIN(sample->weight_ns, sample->time), &title);
    byte_vec callers = {0};

    for (int depth = 0; depth < WAIT_STACK_FRAMES && (path = run->paths.items[path].caller);
         depth++) {
        const char *name = run->functions.items[run->paths.items[path].function].name;

        bytes_add(&callers, " < ", depth ? 3 : 0);
        bytes_add(&callers, name, strlen(name));
    }
    bytes_add(&callers, "", 1);
    if (callers.count > 1)
        annotate(&exporter->file.packets, "called_from", ANNOTATION_STRING, 0,
                 (char *)callers.items);
    vec_free(&callers);
    pftrace_close_event(exporter, packet);
    pftrace_end_slice(exporter, lane, sample->time);
}

static void on_sample(void *context, const struct sample *sample)
{
    struct pftrace_exporter *exporter = context;
    byte_vec *out = &exporter->file.packets;
    uint32_t path = exporter->run->stacks.items[sample->stack].path;

    if (sample->flags & SAMPLE_WAITING) {
        put_wait(exporter, sample, path);
        return;
    }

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

const struct visitor pftrace_visitor = {on_begin,  on_end,          on_slice,
                                        on_sample, .mark = on_mark, .value = on_value};

void pftrace_open(struct pftrace_exporter *exporter, struct run *run,
                  const struct selection *selection, const struct pftrace_names *names, FILE *out)
{
    *exporter = (struct pftrace_exporter){
        run, .tracks = {.run = run, .file = &exporter->file, .names = names}};
    pftrace_file_open(&exporter->file, out);
    vec_at(&exporter->last_sent_on, pftrace_spare_title_id(run));

    size_t packet = pftrace_packet_open(&exporter->file, PFTRACE_SHARED_SEQUENCE);
    pb_number(&exporter->file.packets, PACKET_FLAGS, FLAG_STATE_CLEARED);
    pftrace_packet_close(&exporter->file, packet);

    /* Processes first, so that they keep their real ids; threads even if they recorded nothing. */
    for (uint32_t process = 0; process < run->processes.count; process++)
        if (selection_has_process(selection, &run->processes.items[process]))
            pftrace_pid(&exporter->tracks, process);
    vec_each (track, &run->tracks)
        if (track->kind == TRACK_THREAD &&
            selection_has_process(selection, &run->processes.items[track->process]))
            pftrace_describe_track(&exporter->tracks, (uint32_t)(track - run->tracks.items));
}

void pftrace_close(struct pftrace_exporter *exporter)
{
    pftrace_file_close(&exporter->file);
    pftrace_tracks_free(&exporter->tracks);
    for (size_t i = 0; i < SENT_KINDS; i++)
        map_free(&exporter->sent[i]);
    vec_free(&exporter->last_sent_on);
}

static const char *name_category(uint32_t category)
{
    return category == PFTRACE_WAIT ? "wait" : category_name(category);
}

static char *name_stream(const struct track *track)
{
    return must_format("GPU %u stream %" PRIu64, track->device, track->number);
}

void export_pftrace(struct run *run, const struct selection *selection, FILE *out)
{
    static const struct pftrace_names names = {name_category, name_stream};
    struct pftrace_exporter exporter;

    pftrace_open(&exporter, run, selection, &names, out);
    replay(run, selection, &pftrace_visitor, &exporter, "writing the trace");
    pftrace_close(&exporter);
}
