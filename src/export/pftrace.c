/* A Perfetto trace: regions, GPU work with arrows from its launches, counters, samples and waits.
 */
#include "export/export.h"
#include "export/pftrace_tracks.h"

#define WAIT_CATEGORY (CATEGORY_COUNT + 1)
#define WAIT_STACK_FRAMES 32

/* The kinds of thing that are sent once for each sequence, and then named by id. */
enum interned { SENT_CATEGORY, SENT_NAME, SENT_MODULE, SENT_FUNCTION, SENT_PATH, SENT_KINDS };

struct exporter {
    struct run *run;
    struct pftrace_file file;
    struct pftrace_tracks tracks;
    struct map sent[SENT_KINDS];
    id_vec last_sent_on; /* by name: spares the common case a look-up */
    uint64_t sampled_ns;
};

/* What a slice is called. Ids past the run's labels stand for its functions. */
struct title {
    uint32_t id, category;
    const char *text;
};

struct packet {
    size_t packet, event;
};

static bool is_news(struct exporter *exporter, enum interned kind, uint32_t sequence, uint32_t id)
{
    if (map_get(&exporter->sent[kind], map_pair(sequence, id)))
        return false;
    map_put(&exporter->sent[kind], map_pair(sequence, id), 1);
    return true;
}

static inline struct title title_of(const struct exporter *exporter, uint32_t label)
{
    const struct label *known = &exporter->run->labels.items[label];

    return (struct title){label, known->category, known->name};
}

static void intern_title(struct exporter *exporter, uint32_t sequence, const struct title *title)
{
    byte_vec *out = &exporter->file.packets;

    exporter->last_sent_on.items[title->id] = sequence;
    if (!is_news(exporter, SENT_NAME, sequence, title->id))
        return;

    size_t interned = pb_open(out, PACKET_INTERNED);
    if (is_news(exporter, SENT_CATEGORY, sequence, title->category))
        pftrace_intern(out, INTERNED_CATEGORY, title->category + 1,
                       title->category == WAIT_CATEGORY ? "wait" : category_name(title->category));
    pftrace_intern(out, INTERNED_EVENT_NAME, title->id + 1,
                   *title->text ? title->text : "[no name]");
    pb_close(out, interned);
}

/* `title` is NULL for an end. */
static inline __attribute__((always_inline)) struct packet open_event(struct exporter *exporter,
                                                                      struct pftrace_row *row,
                                                                      unsigned type, uint64_t time,
                                                                      const struct title *title)
{
    byte_vec *out = &exporter->file.packets;
    struct packet packet = {pftrace_packet_open(&exporter->file, row->sequence), 0};

    time = MAX(time, row->time);
    pb_number(out, PACKET_TIMESTAMP, time - row->time);
    row->time = time;
    if (title && unlikely(exporter->last_sent_on.items[title->id] != row->sequence))
        intern_title(exporter, row->sequence, title);
    packet.event = pb_open(out, PACKET_TRACK_EVENT);
    pb_number(out, TRACK_EVENT_TYPE, type);
    if (title) {
        pb_number(out, TRACK_EVENT_CATEGORY, title->category + 1);
        pb_number(out, TRACK_EVENT_NAME, title->id + 1);
    }
    return packet;
}

static inline void close_event(struct exporter *exporter, struct packet packet)
{
    pb_close(&exporter->file.packets, packet.event);
    pftrace_packet_close(&exporter->file, packet.packet);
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
    struct exporter *exporter = context;
    struct title title = title_of(exporter, region->label);
    struct packet packet = open_event(exporter, pftrace_regions(&exporter->tracks, region->track),
                                      TYPE_SLICE_BEGIN, region->start, &title);

    if (region->flow)
        pb_fixed(&exporter->file.packets, TRACK_EVENT_FLOW, &region->flow);
    close_event(exporter, packet);
}

static void on_end(void *context, const struct region *region)
{
    struct exporter *exporter = context;
    struct packet packet = open_event(exporter, pftrace_regions(&exporter->tracks, region->track),
                                      TYPE_SLICE_END, region->end, NULL);

    if (unlikely(region->how != REGION_CLOSED))
        annotate(&exporter->file.packets, region->how == REGION_CUT ? "cut" : "left_open",
                 ANNOTATION_BOOL, 1, NULL);
    close_event(exporter, packet);
}

static void on_slice(void *context, const struct slice *slice)
{
    struct exporter *exporter = context;
    struct pftrace_row *lane = pftrace_lane(&exporter->tracks, slice->track, slice->start);
    struct title title = title_of(exporter, slice->label);
    struct packet packet = open_event(exporter, lane, TYPE_SLICE_BEGIN, slice->start, &title);

    if (slice->flow)
        pb_fixed(&exporter->file.packets, TRACK_EVENT_FLOW, &slice->flow);
    if (slice->bytes)
        annotate(&exporter->file.packets, "bytes", ANNOTATION_UINT, slice->bytes, NULL);
    close_event(exporter, packet);
    close_event(exporter, open_event(exporter, lane, TYPE_SLICE_END, slice->end, NULL));
}

static void on_mark(void *context, const struct instant *mark)
{
    struct exporter *exporter = context;
    struct title title = title_of(exporter, mark->label);

    close_event(exporter, open_event(exporter, pftrace_regions(&exporter->tracks, mark->track),
                                     TYPE_INSTANT, mark->time, &title));
}

static size_t open_shared_packet(struct exporter *exporter, uint64_t time)
{
    size_t packet = pftrace_packet_open(&exporter->file, PFTRACE_SHARED_SEQUENCE);

    pb_number(&exporter->file.packets, PACKET_TIMESTAMP, exporter->run->start_monotonic_ns + time);
    return packet;
}

static void on_value(void *context, const struct instant *value)
{
    struct exporter *exporter = context;
    byte_vec *out = &exporter->file.packets;
    uint64_t uuid = pftrace_counter(
        &exporter->tracks, exporter->run->tracks.items[value->track].process, value->label);
    struct packet packet = {open_shared_packet(exporter, value->time), 0};

    packet.event = pb_open(out, PACKET_TRACK_EVENT);
    pb_number(out, TRACK_EVENT_TYPE, TYPE_COUNTER);
    pb_number(out, TRACK_EVENT_TRACK, uuid);
    pb_fixed(out, TRACK_EVENT_VALUE, &value->value);
    close_event(exporter, packet);
}

static uint32_t intern_module(struct exporter *exporter, const char *module)
{
    byte_vec *out = &exporter->file.packets;
    uint32_t id = 1 + strset_add(&exporter->run->strings, module, strlen(module));

    if (!is_news(exporter, SENT_MODULE, 0, id))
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

static void intern_function(struct exporter *exporter, uint32_t index)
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

static void intern_path(struct exporter *exporter, uint32_t path)
{
    const struct run *run = exporter->run;
    byte_vec *out = &exporter->file.packets;
    size_t interned = pb_open(out, PACKET_INTERNED);
    id_vec chain = {0};

    for (uint32_t at = path; at; at = run->paths.items[at].caller) {
        vec_push(&chain, run->paths.items[at].function);
        if (is_news(exporter, SENT_FUNCTION, 0, *vec_last(&chain)))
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
static void put_wait(struct exporter *exporter, const struct sample *sample, uint32_t path)
{
    const struct run *run = exporter->run;
    uint32_t leaf = run->paths.items[path].function;
    struct title title = {(uint32_t)run->labels.count + leaf, WAIT_CATEGORY,
                          run->functions.items[leaf].name};
    /* Waits of one thread never overlap but by rounding, so they keep to one lane. */
    struct pftrace_row *lane = pftrace_lane(&exporter->tracks, sample->track, UINT64_MAX);
    struct packet packet = open_event(exporter, lane, TYPE_SLICE_BEGIN,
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
    close_event(exporter, packet);
    close_event(exporter, open_event(exporter, lane, TYPE_SLICE_END, sample->time, NULL));
}

static void on_sample(void *context, const struct sample *sample)
{
    struct exporter *exporter = context;
    byte_vec *out = &exporter->file.packets;
    uint32_t path = exporter->run->stacks.items[sample->stack].path;

    if (sample->flags & SAMPLE_WAITING) {
        put_wait(exporter, sample, path);
        return;
    }

    int tid = pftrace_describe_track(&exporter->tracks, sample->track)->tid;
    int pid = pftrace_pid(&exporter->tracks, exporter->run->tracks.items[sample->track].process);
    struct packet packet = {open_shared_packet(exporter, sample->time), 0};
    if (is_news(exporter, SENT_PATH, 0, path))
        intern_path(exporter, path);
    packet.event = pb_open(out, PACKET_PERF_SAMPLE);
    pb_number(out, PERF_SAMPLE_CPU, 0);
    pb_number(out, PERF_SAMPLE_PID, (uint64_t)pid);
    pb_number(out, PERF_SAMPLE_TID, (uint64_t)tid);
    pb_number(out, PERF_SAMPLE_CALLSTACK, path);
    pb_number(out, PERF_SAMPLE_MODE, MODE_USER);
    pb_number(out, PERF_SAMPLE_CLOCK, exporter->sampled_ns += sample->weight_ns);
    close_event(exporter, packet);
}

void export_pftrace(struct run *run, const struct selection *selection, FILE *out)
{
    static const struct visitor visitor = {on_begin,  on_end,  on_slice,
                                           on_sample, on_mark, on_value};
    struct exporter exporter = {run, .tracks = {.run = run, .file = &exporter.file}};

    pftrace_file_open(&exporter.file, out);
    vec_at(&exporter.last_sent_on, run->labels.count + run->functions.count);

    size_t packet = pftrace_packet_open(&exporter.file, PFTRACE_SHARED_SEQUENCE);
    pb_number(&exporter.file.packets, PACKET_FLAGS, FLAG_STATE_CLEARED);
    pftrace_packet_close(&exporter.file, packet);

    /* Processes first, so that they keep their real ids; threads even if they recorded nothing. */
    for (uint32_t process = 0; process < run->processes.count; process++)
        if (selection_has_process(selection, &run->processes.items[process]))
            pftrace_pid(&exporter.tracks, process);
    vec_each (track, &run->tracks)
        if (track->kind == TRACK_THREAD &&
            selection_has_process(selection, &run->processes.items[track->process]))
            pftrace_describe_track(&exporter.tracks, (uint32_t)(track - run->tracks.items));
    replay(run, selection, &visitor, &exporter, "writing the trace");

    pftrace_file_close(&exporter.file);
    pftrace_tracks_free(&exporter.tracks);
    for (size_t i = 0; i < SENT_KINDS; i++)
        map_free(&exporter.sent[i]);
    vec_free(&exporter.last_sent_on);
}
