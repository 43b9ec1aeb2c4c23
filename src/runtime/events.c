#include "runtime/events.h"

#include <string.h>

#include "runtime/names.h"
#include "runtime/probes.h"
#include "runtime/process.h"
#include "runtime/python/launch.h"
#include "runtime/python/merge.h"
#include "runtime/readings.h"
#include "runtime/selection.h"

/* A call that returns sooner than about 3 us did not give up the CPU. */
#define SHORTEST_WAIT_TICKS 8000
/* The frames that events_enter_fast's callers and this file's functions may differ by. */
#define OUR_FRAMES_SIZE 512
#define ARGUMENT_NAME_SIZE 256
#define ARGUMENT_TEXT_SIZE 1024

/* A handler that interrupted an event runs well below it; one that jumped out of it does not. */
static bool event_was_abandoned(uintptr_t position)
{
    stack_t signal_stack = {0};

    return position + OUR_FRAMES_SIZE >= local.busy && !SYS(SYS_sigaltstack, NULL, &signal_stack) &&
           !(signal_stack.ss_flags & SS_ONSTACK);
}

static void send_deferred(struct thread_state *state);
static void send_left(struct thread_state *state);

static struct thread_state *become_busy(void)
{
    struct thread_state *state = &local.thread->state;

    local.busy = cpu_stack_pointer();
    atomic_signal_fence(memory_order_seq_cst);
    send_deferred(state);
    return state;
}

/* What was put off after this look has shut the fast paths, so the next event sends it. */
static void leave(struct thread_state *state)
{
    send_deferred(state);
    events_leave();
}

/* Marks the thread busy and gives its state. Else counts `events` as lost, if they were wanted. */
static struct thread_state *enter(uint64_t events)
{
    if (!process_is_followed())
        return NULL;
    if ((local.busy && !event_was_abandoned(cpu_stack_pointer())) || !thread_adopt()) {
        link_count_loss(WIRE_LOST_EVENTS, thread_is_recorded() ? events : 0);
        return NULL;
    }

    struct thread_state *state = become_busy();
    if (probes_are_active)
        send_left(state);
    return state;
}

/* Makes room for `words`, after telling the recorder of the regions that a loss has unbalanced. */
static bool make_room(struct thread_state *state, size_t words)
{
    struct stream *stream = &state->events;

    if (state->slot->gap.begun || state->slot->gap.ended) {
        if (!stream_put(stream, WIRE_GAP, link_tick(), 0, &state->slot->gap,
                        sizeof(state->slot->gap)))
            return false;
        state->slot->gap = (struct wire_gap){0};
    }
    if (!stream->limit && stream->chunk && !stream->is_starved)
        stream->limit = stream->chunk->words + WIRE_CHUNK_WORDS;
    return stream_has_room(stream, words) || stream_advance(stream);
}

static void drop(struct thread_state *state, enum wire_kind kind, bool was_wanted)
{
    /* Shuts the fast paths until the gap has been told. */
    state->events.limit = state->events.cursor;
    if (wire_kind_opens(kind))
        state->slot->gap.begun++;
    else if (wire_kind_closes(kind) && state->slot->gap.begun)
        state->slot->gap.begun--;
    else if (wire_kind_closes(kind))
        state->slot->gap.ended++;
    /* The recorder can supply an end, but not its exchange. */
    link_count_loss(WIRE_LOST_EVENTS, kind == WIRE_END_WITH ? 2 * was_wanted : was_wanted);
}

static void put_pair(struct thread_state *state, uint64_t head, uint64_t place)
{
    state->events.cursor[0] = head;
    state->events.cursor[1] = place;
    stream_commit(&state->events, 2);
}

static void send_deferred(struct thread_state *state)
{
    if (likely(!state->deferred.count))
        return;

    /* Or the next handler could jump out, with an event taken and not yet sent. */
    uint64_t mask = sys_block_signals();
    /* These events open the fast paths again, and make what was remembered out of date. */
    local.thread->callers.count = 0;
    for (struct deferred_event event; deferred_take(&state->deferred, &event);) {
        if (make_room(state, 2))
            put_pair(state, event.head, event.place);
        else
            drop(state, event.head & 0xff, (event.head & 0xff) <= WIRE_COUNT);
    }
    sys_restore_signals(mask);
}

static void send_left(struct thread_state *state)
{
    uintptr_t position = callers_left_up_to(&local.thread->callers, state->stack);

    if (position && make_room(state, 2))
        put_pair(state, wire_head(WIRE_LEFT, link_tick()), wire_place(position, 0));
    local.thread->callers.count = 0;
}

/* Makes room for an event and sends its reading. Gives its tick, or 0 if there is no room. */
static uint64_t lead_in(struct thread_state *state, size_t words, bool is_read, uint64_t end_tick)
{
    struct packed_reading *reading = &local.thread->reading;

    if (is_read && end_tick)
        readings_take(local.thread, recorder.settings.region_measures, READ_FILES_LAST, reading);
    /* Room for both, so that a reading is never taken for another event's. */
    if (!make_room(state, words + (is_read ? 3 + MEASURE_COUNT : 0)))
        return 0;
    if (is_read && !end_tick)
        readings_take(local.thread, recorder.settings.region_measures, READ_FILES_FIRST, reading);

    uint64_t tick = end_tick ? end_tick : link_tick();
    if (is_read)
        stream_put(&state->events, WIRE_READING, tick, WIRE_READING_FOR_NEXT, reading,
                   reading->size);
    return tick;
}

/* What it says of the process holds wherever the thread is. */
static bool is_fact(enum wire_kind kind)
{
    return kind == WIRE_READING || kind == WIRE_MODULE || kind == WIRE_RANK;
}

/* `known_tick` is that of an end, or of a begin in the past, for which it is too late to read. */
static bool put_with_reading(struct thread_state *state, enum wire_kind kind, uint64_t known_tick,
                             uint32_t name, const void *payload, size_t size)
{
    bool is_read = recorder.settings.region_measures && !is_fact(kind) && kind != WIRE_REPEAT &&
                   (wire_kind_closes(kind) || (name != WIRE_NAME_HIDDEN && !known_tick));
    uint64_t tick = lead_in(state, 2 + size / sizeof(uint64_t), is_read, known_tick);

    if (!tick)
        return false;
    if (kind != WIRE_END)
        return stream_put(&state->events, kind, tick, name, payload, size);
    *state->events.cursor = wire_head(WIRE_END, tick);
    stream_commit(&state->events, 1);
    return true;
}

void events_put_probe(enum wire_kind kind, uint64_t place)
{
    struct thread_state *state = &local.thread->state;
    uint64_t end_tick = wire_kind_ends(kind) ? link_tick() : 0;
    bool is_counted = kind <= WIRE_COUNT && thread_is_recorded();
    uintptr_t here = cpu_stack_pointer();
    /* The probe's own position, since a handler's slow path runs far below its fast one. */
    uintptr_t position = kind <= WIRE_COUNT
                             ? here + (((place >> WIRE_SITE_BITS) - here) & WIRE_POSITION_MASK)
                             : here;

    if (local.busy && !event_was_abandoned(position)) {
        if (!deferred_add(&state->deferred,
                          (struct deferred_event){wire_head(kind, link_tick()), place}))
            link_count_loss(WIRE_LOST_EVENTS, is_counted);
        /* Shuts the fast paths, so that no later event passes this one. */
        state->events.limit = NULL;
        return;
    }
    become_busy();
    if (kind != WIRE_LEAVING)
        send_left(state);
    else if (!local.thread->callers.count)
        callers_remember(&local.thread->callers, &local.thread->in_call, state->stack);

    bool is_read = recorder.settings.region_measures && kind < WIRE_COUNT;
    /* A handler that ran while we waited for room came before a call. */
    if (!end_tick && make_room(state, 2))
        send_deferred(state);

    uint64_t tick = lead_in(state, 2, is_read, end_tick);
    if (tick)
        put_pair(state, wire_head(kind, tick), place);
    else
        drop(state, kind, is_counted);
    /* So that the next event looks for what has been left. */
    if (kind == WIRE_LEAVING)
        state->events.limit = NULL;
    leave(state);
}

void events_flush(void)
{
    /* If an event is under way, its writer will never go on. */
    if (local.thread && local.thread->state.deferred.count)
        leave(become_busy());
}

static void put(enum wire_kind kind, uint32_t name, const void *payload, size_t size,
                bool heeds_pause, uint64_t start_tick)
{
    /* Time spent on readings and on waiting for a chunk belongs to neither end of a region. */
    bool begins = wire_kind_opens(kind), ends = wire_kind_closes(kind);
    uint64_t known_tick = ends ? link_tick() : start_tick;
    struct thread_state *state = enter(kind != WIRE_READING);

    if (!state)
        return;
    if (begins && selection_is_on())
        selection_begin(state, name);

    bool is_hidden =
        !is_fact(kind) && (heeds_pause ? !thread_is_recorded() : selection_is_outside());
    /* Nothing later depends on a hidden mark or value. */
    if ((!is_hidden || begins || ends) &&
        !put_with_reading(state, kind, known_tick, is_hidden ? WIRE_NAME_HIDDEN : name, payload,
                          size))
        drop(state, kind, !is_hidden && kind != WIRE_READING);
    if (ends && selection_is_on())
        selection_end(state);
    leave(state);
}

void events_put(enum wire_kind kind, uint32_t name, const void *payload, size_t size)
{
    put(kind, name, payload, size, true, 0);
}

void events_put_since(uint64_t start_tick, enum wire_kind kind, uint32_t name, const void *payload,
                      size_t size)
{
    put(kind, name, payload, size, true, start_tick);
}

void events_put_unpaused(enum wire_kind kind, uint32_t name, const void *payload, size_t size)
{
    put(kind, name, payload, size, false, 0);
}

void events_put_slice(uint32_t name, uint64_t start_tick, const struct wire_slice *slice)
{
    struct thread_state *state = enter(1);

    if (!state)
        return;
    if (!make_room(state, 2) ||
        !stream_put(&state->events, WIRE_SLICE, start_tick, name, slice, sizeof(*slice)))
        drop(state, WIRE_SLICE, true);
    leave(state);
}

/* Sends a text, and then the event that says what it is. */
static bool put_text_and_bits(enum wire_kind kind, uint64_t detail, const char *text, size_t size,
                              uint64_t bits)
{
    struct thread_state *state = enter(0);
    const uint64_t payload[] = {detail, size, bits};

    if (!state)
        return false;

    bool sent = make_room(state, 2) &&
                stream_put_pieces(&state->events, WIRE_TEXT, link_tick(), text, size) &&
                stream_put(&state->events, kind, link_tick(), 0, payload, sizeof(payload));
    leave(state);
    return sent;
}

static bool put_text(enum wire_kind kind, uint64_t detail, const char *text, size_t size)
{
    return put_text_and_bits(kind, detail, text, size, 0);
}

/* Appends as much as fits in `room`, and a NUL. Gives the size of both. */
static size_t copy_part(char *to, const char *text, size_t room)
{
    size_t size = strlen(text);

    size = MIN(size, room - 1);
    memcpy(to, text, size);
    to[size] = '\0';
    return size + 1;
}

void events_put_arguments(const struct wire_argument *arguments, size_t count)
{
    char text[ARGUMENT_NAME_SIZE + ARGUMENT_TEXT_SIZE];

    for (size_t i = 0; i < count && recorder.settings.wants_arguments; i++) {
        size_t size = copy_part(text, arguments[i].name, ARGUMENT_NAME_SIZE);

        if (arguments[i].type == ARGUMENT_TEXT)
            size += copy_part(text + size, arguments[i].text, ARGUMENT_TEXT_SIZE);
        put_text_and_bits(WIRE_ARGUMENT, arguments[i].type, text, size, arguments[i].bits);
    }
}

uint32_t events_name(const char *text, enum category category)
{
    if (!process_is_followed())
        return WIRE_NAME_HIDDEN;

    size_t size = strlen(text);
    size = MIN(size, NAME_MAX_SIZE);

    uint32_t name = names_intern(text, size, category);
    if (name)
        return name;
    return put_text(WIRE_NAME, category, text, size) ? WIRE_NAME_INLINE : WIRE_NAME_LOST;
}

void events_command(const char *arguments, size_t size)
{
    put_text(WIRE_COMMAND, 0, arguments, size);
}

void events_communicator(uint64_t group, uint32_t name, const struct rank_run *members,
                         size_t run_count)
{
    if (!put_text_and_bits(WIRE_COMMUNICATOR, group, (const char *)members,
                           run_count * sizeof(*members), name) &&
        process_is_followed())
        link_count_loss(WIRE_LOST_EVENTS, 1);
}

void events_put_counts(const struct wire_counts *counts)
{
    put_text(WIRE_COUNTS, 0, (const char *)counts, wire_counts_size(counts->count));
}

void events_device(const struct gpu_identity *identity)
{
    char text[512];
    size_t size = copy_part(text, identity->name ? identity->name : "", sizeof(text) / 2);

    size += copy_part(text + size, identity->vendor ? identity->vendor : "", sizeof(text) / 2);
    put_text_and_bits(WIRE_DEVICE, identity->ordinal, text, size, identity->pci);
}

uint64_t events_frame_of(uintptr_t address)
{
    struct thread_state *state = enter(0);

    if (!state)
        return 0;

    uint64_t frame = unwind_frame_of(&local.thread->in_call, address);
    leave(state);
    return frame;
}

static uint64_t put_stack(bool is_whole, bool is_python_launch)
{
    struct thread_state *state = thread_is_recorded() ? enter(0) : NULL;

    if (!state)
        return 0;

    struct unwinder *unwinder = &local.thread->in_call;
    uint64_t began = link_tick();
    unwinder->frame_count = 0;
    cpu_registers_here(unwinder->registers);

    bool reaches_root = is_whole ? unwind_with_python(unwinder, state->stack)
                                 : python_launch_add_own_frames(local.thread);
    if (is_python_launch)
        python_launch_add_waiters_frames(local.thread);

    uint64_t flags = reaches_root ? 0 : SAMPLE_TRUNCATED, tick = link_tick();
    atomic_fetch_add_explicit(&state->slot->cost_ticks, tick - began, memory_order_relaxed);

    bool sent = unwinder->frame_count && make_room(state, 2) &&
                stream_put_pieces(&state->events, WIRE_FRAMES, tick, unwinder->frames,
                                  unwinder->frame_count * sizeof(unwinder->frames[0]));
    leave(state);
    return sent ? 1 + flags : 0;
}

uint64_t events_put_stack(void)
{
    return put_stack(true, false);
}

uint64_t events_put_python_launch_stack(bool is_whole)
{
    return put_stack(is_whole, true);
}

void events_note(bool is_loss, const char *what, const char *why, const char *fix)
{
    const char *parts[] = {what, why, fix};
    char text[1024];
    size_t size = 0;

    for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
        size += copy_part(text + size, parts[i], sizeof(text) / ARRAY_SIZE(parts));
    if (!put_text(WIRE_NOTE, is_loss, text, size) && is_loss && !link_is_closed())
        link_count_loss(WIRE_LOST_EVENTS, 1);
}

static bool records_waits(void)
{
    return recorder.settings.sample_waits && local.thread && !local.thread->is_ours && !local.busy;
}

/* The stack is taken before the call, so that a wait that never ends is seen too. */
uint64_t events_wait_begin(const void *function)
{
    struct thread_state *state = records_waits() && thread_is_recorded() ? enter(0) : NULL;

    if (!state)
        return 0;

    struct unwinder *unwinder = &local.thread->in_call;
    uint64_t began = link_tick();
    unwinder->frames[0] = unwind_frame_of(unwinder, (uintptr_t)function);
    unwinder->frame_count = 1;
    cpu_registers_here(unwinder->registers);

    uint32_t flags = unwind_with_python(unwinder, state->stack) ? 0 : SAMPLE_TRUNCATED;
    uint64_t tick = link_tick();
    atomic_fetch_add_explicit(&state->slot->cost_ticks, tick - began, memory_order_relaxed);

    bool sent = make_room(state, 2) &&
                stream_put_pieces(&state->events, WIRE_FRAMES, tick, unwinder->frames,
                                  unwinder->frame_count * sizeof(unwinder->frames[0])) &&
                stream_put(&state->events, WIRE_WAIT_BEGIN, tick, flags, NULL, 0);
    if (!sent)
        drop(state, WIRE_WAIT_BEGIN, true);
    leave(state);
    return sent ? tick : 0;
}

void events_wait_end(uint64_t began_tick)
{
    if (!records_waits() || !began_tick)
        return;

    struct thread_state *state = enter(0);
    if (!state)
        return;

    uint64_t tick = link_tick(), cpu_ns = 0;
    if (tick - began_tick >= SHORTEST_WAIT_TICKS)
        cpu_ns = sys_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    if (!make_room(state, 2) ||
        !stream_put(&state->events, WIRE_WAIT_END, tick, 0, &cpu_ns, sizeof(cpu_ns)))
        drop(state, WIRE_WAIT_END, true);
    leave(state);
}
