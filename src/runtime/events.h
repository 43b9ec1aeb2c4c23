/* Appends to the calling thread's events. What cannot be appended is counted as lost. */
#pragma once

#include "runtime/thread.h"

/* Handles everything that the fast paths below leave: a pause, a full chunk, a new thread, a slow
 * clock, readings and selected regions. */
void events_put(enum wire_kind kind, uint32_t name, const void *payload, size_t size);
/* For what no pause hides. A begin or a mark is still hidden outside the selected regions. */
void events_put_unpaused(enum wire_kind kind, uint32_t name, const void *payload, size_t size);
/* As events_put, for a begin that was at `start_tick` if that is not 0. */
void events_put_since(uint64_t start_tick, enum wire_kind kind, uint32_t name, const void *payload,
                      size_t size);
/* For WIRE_CALL and the kinds after it, on a thread that is followed. No signal makes it lose one.
 */
void events_put_probe(enum wire_kind kind, uint64_t place);
/* Sends the probe events that were put off, before the thread or its process ends. */
void events_flush(void);
/* For the next begin, end or mark of this thread. */
void events_put_arguments(const struct wire_argument *arguments, size_t count);
/* For work that has already happened. It is recorded even during a pause. */
void events_put_slice(uint32_t name, uint64_t start_tick, const struct wire_slice *slice);
void events_put_counts(const struct wire_counts *counts);
/* WIRE_NAME_INLINE, which is good only until this thread's next call, if the table is full. */
uint32_t events_name(const char *text, enum category category);
void events_device(const struct gpu_identity *identity);
/* Sends the calling thread's stack. Gives 1 + its sample flags, or 0 if none was sent. */
uint64_t events_put_stack(void);
/* The same for a GPU launch in a Python process. Unless `is_whole`, it has only Python frames. */
uint64_t events_put_python_launch_stack(bool is_whole);
/* 0 if it is unknown. */
uint64_t events_frame_of(uintptr_t address);
void events_communicator(uint64_t group, uint32_t name, const struct rank_run *members,
                         size_t run_count);
void events_command(const char *arguments, size_t size);
/* Tells the user that something is unavailable. `is_loss` marks the run as incomplete. */
void events_note(bool is_loss, const char *what, const char *why, const char *fix);

/* The calling thread is about to call `function`, which may block. Pass the result to the end. */
uint64_t events_wait_begin(const void *function);
void events_wait_end(uint64_t began_tick);

/*
 * Gives the stream if `words` can be written at once. `busy` keeps out a signal handler of the
 * program that records too, so it is set before the stream is looked at.
 */
static inline __attribute__((always_inline)) struct stream *events_enter_fast(size_t words)
{
    if (unlikely(local.busy))
        return NULL;
    local.busy = cpu_stack_pointer();
    atomic_signal_fence(memory_order_seq_cst);
    if (likely(local.thread && thread_is_recorded() && recorder.has_plain_events &&
               stream_has_room(&local.thread->state.events, words)))
        return &local.thread->state.events;
    local.busy = 0;
    return NULL;
}

static inline void events_leave(void)
{
    atomic_signal_fence(memory_order_seq_cst);
    local.busy = 0;
}

static inline __attribute__((always_inline)) void events_begin(uint32_t name)
{
    struct stream *stream = events_enter_fast(2);

    if (unlikely(!stream)) {
        events_put(WIRE_BEGIN, name, NULL, 0);
        return;
    }
    /* The recorder's CPU read these lines last, so ask for them back ahead of time. */
    cpu_prefetch_for_write(stream->cursor + 64);
    stream->cursor[1] = name;
    stream->cursor[0] = wire_head(WIRE_BEGIN, cpu_cycle_counter());
    stream_commit(stream, 2);
    events_leave();
}

static inline __attribute__((always_inline)) void events_end(void)
{
    struct stream *stream = events_enter_fast(1);

    if (unlikely(!stream)) {
        events_put(WIRE_END, 0, NULL, 0);
        return;
    }
    stream->cursor[0] = wire_head(WIRE_END, cpu_cycle_counter());
    stream_commit(stream, 1);
    events_leave();
}
