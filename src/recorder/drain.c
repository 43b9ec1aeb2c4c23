#include "recorder/drain.h"

#include "recorder/causal/controller.h"
#include "recorder/exchanges.h"
#include "recorder/gpu_work.h"
#include "recorder/plain_events.h"
#include "recorder/regions.h"
#include "recorder/waits.h"

#define CHUNKS_IN_A_TURN 64
/* How many functions may return between a region's begin and the next call, and end before it. */
#define MAX_RETURNS_AHEAD 16
/* Stands for a chunk's size until its thread refills it. */
#define CHUNK_WAS_READ UINT32_MAX
/* A thread's first sample may hold time from before the run. */
#define WEIGHT_SLACK_NS (60 * NS_PER_S)

/* One event. Its payload is a private copy, since the program can change its chunk at any time. */
struct wire_event {
    enum wire_kind kind;
    uint64_t tick;
    uint32_t name;
    union {
        uint64_t words[sizeof(struct wire_slice) / sizeof(uint64_t)];
        double value;
        struct wire_sample sample;
        struct wire_slice slice;
        struct wire_gap gap;
        struct wire_caller caller;
        struct wire_repeat repeat;
        struct exchange exchange;
    };
};

void drain_note_damage(struct session *session)
{
    catalog_note(&session->catalog, true, "some events",
                 "the program overwrote the profiler's memory",
                 "look for a wild write in it, for example with AddressSanitizer");
}

/* Gives the link, or 0 if it would have us read another thread's events, or the same ones again. */
static uint32_t sound_link(struct session *session, const struct thread *thread,
                           const struct stream_reader *reader, uint32_t link)
{
    const struct wire_chunk *chunk = pool_chunk(&session->pool, link);

    if (!link || (chunk && chunk != reader->chunk && chunk->used != CHUNK_WAS_READ &&
                  session->pool.control->chunk_owners[link - 1] == thread->index + 1))
        return link;
    drain_note_damage(session);
    return 0;
}

static struct span look(struct session *session, struct thread *thread, enum wire_stream_id id)
{
    struct stream_reader *reader = &thread->streams[id];

    if (!reader->chunk)
        reader->chunk = pool_chunk(
            &session->pool, sound_link(session, thread, reader, thread->slot->streams[id].first));
    if (!reader->chunk)
        return (struct span){0};

    /* In this order: once `next` is set, `used` is final. */
    uint32_t next = sound_link(session, thread, reader, reader->chunk->next);
    uint32_t used = reader->chunk->used;
    if (used < reader->offset || used > WIRE_CHUNK_WORDS) {
        drain_note_damage(session);
        used = reader->offset;
    }
    return (struct span){reader->chunk->words + reader->offset, reader->chunk->words + used,
                         session_tick(session), next};
}

static void consume(struct session *session, struct thread *thread, enum wire_stream_id id,
                    const struct span *span)
{
    struct stream_reader *reader = &thread->streams[id];
    struct wire_stream *shared = &thread->slot->streams[id];

    if (!reader->chunk)
        return;
    reader->offset = (uint32_t)(span->end - reader->chunk->words);
    if (!span->next)
        return;
    reader->chunk->used = CHUNK_WAS_READ;
    reader->chunk = pool_chunk(&session->pool, span->next);
    reader->offset = 0;
    shared->drained = ++reader->drained;
    if (shared->waiting)
        sys_futex_wake(&shared->drained);
}

static bool add_pieces(struct stream_reader *reader, size_t offset, const volatile uint64_t *words,
                       size_t count)
{
    if (offset > reader->pieces.count || offset + count > WIRE_MAX_TEXT_WORDS)
        return false;
    vec_reserve(&reader->pieces, offset + count);
    for (size_t i = 0; i < count; i++)
        reader->pieces.items[offset + i] = words[i];
    reader->pieces.count = offset + count;
    return true;
}

/* Reads the rest of an event that has a payload. */
static bool read_event(struct stream_reader *reader, struct span *span, struct wire_event *event)
{
    if (span->at == span->end)
        return false;

    uint64_t second = *span->at++;
    size_t count = second >> 32;
    const volatile uint64_t *payload = span->at;
    if (count > (size_t)(span->end - span->at))
        return false;
    span->at += count;
    event->name = (uint32_t)second;
    if (event->kind == WIRE_FRAMES || event->kind == WIRE_TEXT)
        return add_pieces(reader, event->name, payload, count);
    if (event->kind == WIRE_READING) {
        reader->reading =
            reader->reading ? reader->reading : must_calloc(1, sizeof(struct reading));
        return readings_unpack(reader->reading, payload, count);
    }
    for (size_t i = 0; i < ARRAY_SIZE(event->words); i++)
        event->words[i] = i < count ? payload[i] : 0;
    return true;
}

static uint32_t stack_of(struct session *session, struct thread *thread, enum wire_stream_id id,
                         uint64_t flags)
{
    const struct stream_reader *reader = &thread->streams[id];

    return catalog_stack(&session->catalog, reader->pieces.items, reader->pieces.count,
                         flags & SAMPLE_TRUNCATED, thread->process->visible_pid);
}

static void queue_sample(struct session *session, struct thread *thread,
                         const struct wire_event *event)
{
    struct stream_reader *reader = &thread->streams[WIRE_SAMPLES];

    vec_push(&thread->samples,
             (struct pending_sample){event->tick,
                                     stack_of(session, thread, WIRE_SAMPLES, event->sample.flags),
                                     event->sample, event->kind == WIRE_OVERFLOW, reader->reading});
    reader->reading = NULL;
    if (session->causal && event->kind == WIRE_SAMPLE)
        controller_see_sample(session, thread);
}

/* One such sample would outweigh those of the whole job. */
static bool is_too_heavy(const struct session *session, const struct wire_event *event,
                         uint64_t now)
{
    const struct timebase *timebase = &session->timebase;

    return event->kind == WIRE_SAMPLE &&
           event->sample.weight_ns >
               WEIGHT_SLACK_NS + timebase_ns(timebase, now - timebase->first_tick);
}

static void queue_samples(struct session *session, struct thread *thread)
{
    struct span span = {.next = 1};

    for (int turn = 0; span.next && turn < CHUNKS_IN_A_TURN; turn++) {
        for (span = look(session, thread, WIRE_SAMPLES); span.at < span.end;) {
            uint64_t head = *span.at++;
            struct wire_event event = {head & 0xff, span_tick(head, span.now), 0, {{0}}};
            bool is_sample = event.kind == WIRE_SAMPLE || event.kind == WIRE_OVERFLOW;

            if ((!is_sample && event.kind != WIRE_FRAMES && event.kind != WIRE_READING) ||
                !read_event(&thread->streams[WIRE_SAMPLES], &span, &event) ||
                is_too_heavy(session, &event, span.now)) {
                drain_note_damage(session);
                break;
            }
            if (is_sample)
                queue_sample(session, thread, &event);
        }
        consume(session, thread, WIRE_SAMPLES, &span);
    }
}

static void write_overflow(struct session *session, const struct thread *thread,
                           const struct pending_sample *next)
{
    if (!thread->is_overflow_sampled ||
        !session_is_open(session, &session->collection.samples, next->tick))
        return;
    if (!session->overflow_label)
        session->overflow_label =
            catalog_counter_label(&session->catalog, &session->wire.counters.overflow);
    WRITER_EVENT(
        &session->writer, thread->track, EVENT_OVERFLOW,
        next->tick, [OVERFLOW_STACK] = next->stack, [OVERFLOW_COUNT] = next->sample.weight_ns,
        [OVERFLOW_FLAGS] = next->sample.flags & SAMPLE_TRUNCATED,
        [OVERFLOW_LABEL] = session->overflow_label);
}

static void write_timed_sample(struct session *session, struct thread *thread,
                               const struct pending_sample *next)
{
    bool is_wanted = session_wants_sample(session, thread, next->tick);

    if (session->wire.sample_waits)
        waits_see_sample(session, thread, next);
    if (next->reading)
        readings_sample(session, thread, next->reading, next->tick, is_wanted);
    if (is_wanted)
        WRITER_EVENT(
            &session->writer, thread->track, EVENT_SAMPLE,
            next->tick, [SAMPLE_STACK] = next->stack, [SAMPLE_WEIGHT_NS] = next->sample.weight_ns,
            [SAMPLE_FLAGS] = next->sample.flags & SAMPLE_TRUNCATED);
}

static void write_next_sample(struct session *session, struct thread *thread)
{
    const struct pending_sample *next = &thread->samples.items[thread->next_sample++];

    if (!next->is_overflow)
        regions_before_sample(session, thread, next->sample.position);
    if (next->is_overflow)
        write_overflow(session, thread, next);
    else
        write_timed_sample(session, thread, next);
    free(next->reading);
    thread->last_tick = MAX(thread->last_tick, next->tick);
    session->sample_count++;
}

static uint32_t label_for(struct session *session, const struct thread *thread, uint32_t name,
                          enum gpu_operation operation)
{
    struct catalog *catalog = &session->catalog;
    uint32_t label = unlikely(name == WIRE_NAME_INLINE && thread->inline_label)
                         ? thread->inline_label
                         : catalog_wire_label(catalog, name);

    gpu_filter_judge(&session->collection.gpu, catalog, label, operation);
    /* The loop for plain events asks no filter, and takes only the names that are remembered. */
    if (!gpu_filter_allows(&session->collection.gpu, label) && name < catalog->by_wire_name.count)
        catalog->by_wire_name.items[name] = 0;
    return label;
}

static uint32_t label_of(struct session *session, const struct thread *thread, uint32_t name)
{
    return label_for(session, thread, name, GPU_OPERATION_UNKNOWN);
}

static uint64_t flow_of(const struct thread *thread, uint64_t flow)
{
    /* Each program that a process execs numbers its launches afresh. */
    return flow ? flow + ((uint64_t)thread->process->execs << 32) : 0;
}

/* Passes over a reading, and into the next chunk. False if no other event has been written. */
static bool peek(struct session *session, struct span *span, uint64_t words[2])
{
    if (span->at == span->end && span->next) {
        struct wire_chunk *chunk = pool_chunk(&session->pool, span->next);
        uint32_t used = chunk ? chunk->used : 0;

        *span = chunk && used <= WIRE_CHUNK_WORDS
                    ? (struct span){chunk->words, chunk->words + used, span->now, 0}
                    : (struct span){0};
    }
    while (span->end - span->at >= 2) {
        words[0] = *span->at++;
        words[1] = *span->at++;
        if ((words[0] & 0xff) != WIRE_READING)
            return true;
        span->at += MIN(words[1] >> 32, (uint64_t)(span->end - span->at));
    }
    return false;
}

/* A function that begins a region and returns, as a timer's does, would else have to outlast it. */
static void begin_region(struct session *session, struct thread *thread, uint32_t label,
                         struct call_details call, struct span rest)
{
    uint64_t next[2];

    for (int i = 0; i < MAX_RETURNS_AHEAD && thread->stacks.size; i++)
        if (!peek(session, &rest, next) ||
            !regions_end_ahead(session, thread, next[0] & 0xff, next[1]))
            break;
    regions_begin(session, thread, label, call);
}

static void begin_call(struct session *session, struct thread *thread,
                       const struct wire_event *event, struct span rest)
{
    const struct stream_reader *reader = &thread->streams[WIRE_EVENTS];
    bool is_hidden = event->name == WIRE_NAME_HIDDEN;
    uint32_t label = is_hidden ? 0 : label_of(session, thread, event->name);
    bool keeps_stack = gpu_filter_wants_stack(&session->collection.gpu, label);
    bool ties_stack =
        event->words[0] && (session->wire.gpu.wants_launch_stacks || session->wire.python_stacks);
    struct call_details call = {flow_of(thread, event->words[0]), event->words[1], 0};

    if (event->words[2] && !is_hidden && (keeps_stack || ties_stack))
        call.stack = catalog_stack_of_call(
            &session->catalog, reader->pieces.items, reader->pieces.count,
            (event->words[2] - 1) & SAMPLE_TRUNCATED, thread->process->visible_pid);
    if (call.flow)
        gpu_work_see_launch(session, thread, call.flow, call.stack, is_hidden);
    call.stack = keeps_stack ? call.stack : 0;
    begin_region(session, thread, label, call, rest);
}

/* For a WIRE_BEGIN_AT or a WIRE_REPEAT, which both start with their caller. */
static struct call_site call_site_of(struct session *session, const struct thread *thread,
                                     const struct wire_event *event)
{
    uint32_t label = event->name == WIRE_NAME_HIDDEN ? 0 : label_of(session, thread, event->name);

    return exchanges_call_site(session, thread, event->name, label, event->caller);
}

static void begin_at(struct session *session, struct thread *thread, const struct wire_event *event,
                     struct span rest)
{
    struct call_site site = call_site_of(session, thread, event);
    uint64_t last_tick = thread->last_tick;

    /* A call that is told of at its end began before the samples that were taken in it. */
    thread->last_tick = event->tick;
    begin_region(session, thread, site.label, (struct call_details){.stack = site.stack}, rest);
    thread->last_tick = last_tick;
}

static bool take_exchange(struct session *session, struct thread *thread,
                          const struct wire_event *event)
{
    bool ends = event->kind == WIRE_END_WITH;

    if (!exchange_kind_is_known(event->exchange.kind))
        return false;
    regions_add_exchange(session, thread, &event->exchange, ends);
    if (ends)
        session->dropped += regions_end(session, thread, REGION_CLOSED) == REGION_DROPPED;
    return true;
}

static void take_slice(struct session *session, struct thread *thread,
                       const struct wire_event *event)
{
    struct wire_slice slice = event->slice;
    uint32_t label = label_for(session, thread, event->name, slice.shape.operation);

    slice.flow = flow_of(thread, slice.flow);
    if (regions_is_wanted(session, thread, label, event->tick))
        gpu_work_take(session, thread->process, label, event->tick, &slice);
    else
        gpu_work_skip(session, thread->process, &slice);
}

static void take_argument(struct session *session, struct thread *thread,
                          const struct wire_event *event, const char *name, const char *text)
{
    struct catalog *catalog = &session->catalog;
    uint64_t type = event->words[0], field = event->words[2];

    if (thread->arguments.count >= WIRE_MAX_ARGUMENTS || type > ARGUMENT_TEXT)
        return;
    if (type == ARGUMENT_SIGNED)
        field = signed_to_field((int64_t)field);
    else if (type == ARGUMENT_REAL)
        field = __builtin_bswap64(field);
    else if (type == ARGUMENT_TEXT)
        field = catalog_label(catalog, text, strlen(text), CATEGORY_ARGUMENT, NULL);
    vec_push(&thread->arguments,
             (struct pending_argument){
                 catalog_label(catalog, name, strlen(name), CATEGORY_ARGUMENT, NULL),
                 (enum argument_type)type, field});
}

static bool take_text(struct session *session, struct thread *thread,
                      const struct wire_event *event)
{
    const struct stream_reader *reader = &thread->streams[WIRE_EVENTS];
    uint64_t detail = event->words[0], size = event->words[1];

    if (size > reader->pieces.count * sizeof(uint64_t))
        return false;

    if (event->kind == WIRE_COUNTS)
        return gpu_work_take_counts(session, thread->process, (const void *)reader->pieces.items,
                                    size);

    if (event->kind == WIRE_COMMUNICATOR)
        return exchanges_take_communicator(session, detail,
                                           label_of(session, thread, (uint32_t)event->words[2]),
                                           reader->pieces.items, size);

    /* The spare NULs end the parts of a note, however few it has. */
    char *text = must_calloc(size + 3, 1);
    if (size)
        memcpy(text, reader->pieces.items, size);

    const char *second = text + strlen(text) + 1;
    if (event->kind == WIRE_NAME)
        thread->inline_label =
            catalog_label(&session->catalog, text, size, (uint32_t)(detail % CATEGORY_COUNT), NULL);
    else if (event->kind == WIRE_ARGUMENT)
        take_argument(session, thread, event, text, second);
    else if (event->kind == WIRE_DEVICE)
        gpu_work_see_device(
            session, thread->process,
            &(struct gpu_identity){(uint32_t)detail, event->words[2], text, second});
    else if (event->kind == WIRE_COMMAND)
        session_define_process(session, thread->process, text, size);
    else
        catalog_note(&session->catalog, detail, text, second, second + strlen(second) + 1);
    free(text);
    return true;
}

static bool write_rare_event(struct session *session, struct thread *thread,
                             const struct wire_event *event, struct span rest)
{
    switch (event->kind) {
    case WIRE_FRAMES:
    case WIRE_TEXT:
        return true;
    case WIRE_BEGIN_FLOW:
        begin_call(session, thread, event, rest);
        return true;
    case WIRE_BEGIN_AT:
        begin_at(session, thread, event, rest);
        return true;
    case WIRE_EXCHANGE:
    case WIRE_END_WITH:
        return take_exchange(session, thread, event);
    case WIRE_REPEAT:
        return exchanges_take_repeat(session, thread, call_site_of(session, thread, event),
                                     &event->repeat.calls);
    case WIRE_RANK:
        return exchanges_take_rank(session, thread->process, event->words[0], event->words[1]);
    case WIRE_MARK:
    case WIRE_VALUE:
        regions_write_instant(session, thread, event->kind == WIRE_MARK ? EVENT_MARK : EVENT_VALUE,
                              label_of(session, thread, event->name), value_to_field(event->value));
        return true;
    case WIRE_SLICE:
        take_slice(session, thread, event);
        return true;
    case WIRE_READING:
        readings_accept(session, thread, event->name, thread->streams[WIRE_EVENTS].reading);
        return true;
    case WIRE_GAP:
        regions_bridge_gap(session, thread, event->gap);
        return true;
    case WIRE_MODULE:
        sites_take_outcome(session, event->name, event->words[0], event->words[1]);
        return true;
    case WIRE_WAIT_BEGIN:
        waits_begin_call(session, thread, event->tick,
                         stack_of(session, thread, WIRE_EVENTS, event->name),
                         event->name & SAMPLE_TRUNCATED);
        return true;
    case WIRE_WAIT_END:
        waits_end_call(session, thread, event->tick, event->words[0]);
        return true;
    case WIRE_ARGUMENT:
    case WIRE_COMMUNICATOR:
    case WIRE_COUNTS:
    case WIRE_DEVICE:
    case WIRE_NAME:
    case WIRE_COMMAND:
    case WIRE_NOTE:
        return take_text(session, thread, event);
    default:
        return false;
    }
}

static void write_samples_before(struct session *session, struct thread *thread, uint64_t tick)
{
    while (unlikely(thread->next_sample < thread->samples.count) &&
           thread->samples.items[thread->next_sample].tick <= tick)
        write_next_sample(session, thread);
}

static bool write_probe(struct session *session, struct thread *thread, enum wire_kind kind,
                        uint64_t tick, uint64_t place)
{
    write_samples_before(session, thread, tick);
    regions_before_probe(session, thread, kind, place);
    thread->last_tick = MAX(thread->last_tick, tick);
    return regions_take_probe(session, thread, kind, place);
}

static bool write_event(struct session *session, struct thread *thread, struct span *span)
{
    uint64_t head = *span->at++;
    uint64_t tick = (head & 0xff) == WIRE_EXCHANGE ? thread->last_tick : span_tick(head, span->now);
    struct wire_event event = {head & 0xff, tick, 0, {{0}}};

    if (event.kind >= WIRE_CALL)
        return span->at < span->end && write_probe(session, thread, event.kind, tick, *span->at++);
    if (event.kind != WIRE_GAP)
        write_samples_before(session, thread, tick);
    /* The regions that a gap cut end where it began. A probe's reading leaves it all to the probe.
     */
    if (event.kind != WIRE_GAP && !(event.kind == WIRE_READING && thread->stacks.size))
        thread->last_tick = MAX(thread->last_tick, tick);
    if (event.kind == WIRE_END) {
        session->dropped += regions_end(session, thread, REGION_CLOSED) == REGION_DROPPED;
        return true;
    }
    if (event.kind == WIRE_BEGIN && span->at < span->end) {
        uint32_t name = (uint32_t)*span->at++;

        begin_region(session, thread,
                     name == WIRE_NAME_HIDDEN ? 0 : label_of(session, thread, name),
                     (struct call_details){0}, *span);
        return true;
    }
    return read_event(&thread->streams[WIRE_EVENTS], span, &event) &&
           write_rare_event(session, thread, &event, *span);
}

static bool write_events(struct session *session, struct thread *thread, struct span span)
{
    for (; span.at < span.end; session->event_count++) {
        plain_events_write(session, thread, &span);
        if (span.at == span.end)
            break;
        if (!write_event(session, thread, &span))
            return false;
    }
    return true;
}

/* While a gap is open, a sample says nothing of the regions that we think are open. */
static void write_samples_up_to(struct session *session, struct thread *thread, size_t count)
{
    uint64_t last_tick = thread->last_tick;

    while (thread->next_sample < count)
        write_next_sample(session, thread);
    if (thread->slot->gap.ended)
        thread->last_tick = last_tick;
    if (thread->next_sample == thread->samples.count)
        thread->next_sample = thread->samples.count = 0;
}

bool drain_thread(struct session *session, struct thread *thread)
{
    bool filled_one = false;

    for (int turn = 0; turn < CHUNKS_IN_A_TURN; turn++) {
        /* Every event before these samples is in the span, and every sample before its end follows.
         */
        size_t settled = thread->samples.count;
        struct span span = look(session, thread, WIRE_EVENTS);

        queue_samples(session, thread);
        if (!write_events(session, thread, span))
            drain_note_damage(session);
        consume(session, thread, WIRE_EVENTS, &span);
        budget_settle(session, thread);
        filled_one |= span.next != 0;
        session->writer.is_hurried |= turn >= CHUNKS_IN_A_TURN / 2;
        if (span.next)
            continue;
        write_samples_up_to(session, thread, settled);
        if (!thread->samples.count)
            break;
    }
    gpu_work_settle(session, thread->process);
    session_see_pauses(session, thread->process);
    return filled_one;
}

void drain_to_end(struct session *session, struct thread *thread, uint64_t tick,
                  enum region_end how)
{
    /* Bounded, since a thread that outlives the run may still be writing. */
    for (uint32_t read = 0; drain_thread(session, thread) && read <= session->pool.chunk_count;)
        read += CHUNKS_IN_A_TURN;
    write_samples_up_to(session, thread, thread->samples.count);
    regions_bridge_gap(session, thread, (struct wire_gap){.ended = thread->slot->gap.ended});
    thread->last_tick = MAX(thread->last_tick, tick);
    if (session->wire.sample_waits && !thread->is_ours)
        waits_end_thread(session, thread, thread->last_tick);
    regions_end_all(session, thread, how);
    readings_end_thread(session, thread, how == REGION_CUT);
}
