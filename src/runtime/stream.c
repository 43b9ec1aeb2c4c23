#include "runtime/stream.h"

#include <string.h>

/* What every thread may hold without asking. Samples get more if the recorder falls behind. */
#define OWN_EVENT_CHUNKS 4
#define OWN_SAMPLE_CHUNKS 32
/* A recorder that finishes no pass in this time has stalled. */
#define PATIENCE_NS NS_PER_S
/* Ten minutes. A recorder that seems to ask for longer has been overwritten. */
#define SLOWEST_PASS_MS 600000
#define NAP_NS (20 * NS_PER_MS)
/* A recorder that frees none of our chunks in this many passes cannot find them. */
#define FRUITLESS_PASSES 8

static _Atomic uint32_t spare_taken;
/* The heartbeat at which a thread gave up, plus one. Nobody waits again until it changes. */
static _Atomic uint64_t stalled_at;

void stream_open(struct stream *stream, uint32_t thread_index, enum wire_stream_id id)
{
    *stream = (struct stream){
        .shared = &recorder.control->threads[thread_index].streams[id],
        .owner = thread_index + 1,
        .in_handler = id == WIRE_SAMPLES,
    };
}

void stream_close(struct stream *stream)
{
    spare_taken -= stream->spare;
    *stream = (struct stream){0};
}

void stream_reset_allowance(void)
{
    spare_taken = 0;
}

static void link_in(struct stream *stream, uint32_t index, struct wire_chunk *chunk)
{
    chunk->used = 0;
    chunk->next = 0;
    if (stream->chunk) {
        stream->chunk->next = index + 1;
        link_ring(false);
    } else {
        stream->shared->first = index + 1;
        stream->oldest = index;
    }
    stream->chunk = chunk;
    stream->cursor = chunk->words;
    stream->limit = chunk->words + WIRE_CHUNK_WORDS;
}

static bool refill_oldest(struct stream *stream)
{
    if (stream->held < 2 || stream->shared->drained == stream->refills)
        return false;

    uint32_t index = stream->oldest;
    struct wire_chunk *chunk = link_chunk(index);
    if (!chunk || recorder.control->chunk_owners[index] != stream->owner)
        return false;
    stream->oldest = chunk->next - 1;
    stream->refills++;
    link_in(stream, index, chunk);
    return true;
}

static bool take_new_chunk(struct stream *stream)
{
    struct wire_control *control = recorder.control;
    bool is_spare = stream->held >= (stream->in_handler ? OWN_SAMPLE_CHUNKS : OWN_EVENT_CHUNKS);

    if (is_spare && spare_taken >= recorder.settings.spare_chunks)
        return false;

    int index = link_claim(control->chunk_owners, MIN(control->chunk_count, WIRE_MAX_CHUNKS),
                           &control->chunks_used, stream->owner);
    if (index < 0)
        return false;

    struct wire_chunk *chunk = link_chunk((uint32_t)index);
    if (!chunk) {
        control->chunk_owners[index] = 0;
        return false;
    }
    spare_taken += is_spare;
    stream->spare += is_spare;
    stream->held++;
    link_in(stream, (uint32_t)index, chunk);
    return true;
}

/* A handler of the program's that jumped out halfway would leave the chain broken. */
static bool move_on(struct stream *stream)
{
    uint64_t mask = sys_block_signals();
    bool has_moved = refill_oldest(stream) || take_new_chunk(stream);

    sys_restore_signals(mask);
    return has_moved;
}

static bool is_stalled(void)
{
    return stalled_at == (uint64_t)recorder.control->heartbeat + 1;
}

static bool wait_for_recorder(struct stream *stream)
{
    uint32_t slow_pass_ms = recorder.control->slow_pass_ms;
    uint64_t patience_ns =
        PATIENCE_NS + (slow_pass_ms < SLOWEST_PASS_MS ? slow_pass_ms * NS_PER_MS : 0);
    uint64_t began = link_tick(), deadline = sys_clock_ns(CLOCK_MONOTONIC) + patience_ns;
    uint32_t first_pass = recorder.control->heartbeat;
    bool refilled;

    stream->shared->waiting = 1;
    link_ring(true);
    while (!(refilled = move_on(stream)) && !link_is_closed() && !is_stalled()) {
        if (sys_clock_ns(CLOCK_MONOTONIC) > deadline)
            stalled_at = (uint64_t)recorder.control->heartbeat + 1;
        else
            sys_futex_wait(&stream->shared->drained, stream->refills, NAP_NS);
    }
    if (!refilled && recorder.control->heartbeat - first_pass > FRUITLESS_PASSES) {
        refilled = move_on(stream);
        stream->is_broken = !refilled;
    }
    stream->shared->waiting = 0;
    recorder.control->threads[stream->owner - 1].cost_ticks += link_tick() - began;
    return refilled;
}

bool stream_advance(struct stream *stream)
{
    if (link_is_closed()) {
        gate.state = GATE_SHUT;
        return false;
    }
    /* While events are being dropped, each must not cost system calls. */
    if (stream->is_broken || (stream->is_starved && is_stalled()))
        return false;
    stream->is_starved =
        !move_on(stream) && (stream->in_handler || stream->held < 2 || !wait_for_recorder(stream));
    return !stream->is_starved;
}

HOT bool stream_put(struct stream *stream, enum wire_kind kind, uint64_t tick, uint32_t name,
                    const void *payload, size_t size)
{
    size_t words = (size + sizeof(uint64_t) - 1) / sizeof(uint64_t);

    if (!stream_has_room(stream, 2 + words) && !stream_advance(stream))
        return false;
    stream->cursor[0] = wire_head(kind, tick);
    stream->cursor[1] = wire_second(name, words);
    memcpy(stream->cursor + 2, payload, size);
    stream_commit(stream, 2 + words);
    return true;
}

HOT bool stream_put_pieces(struct stream *stream, enum wire_kind kind, uint64_t tick,
                           const void *data, size_t size)
{
    const size_t most = WIRE_MAX_PAYLOAD_WORDS * sizeof(uint64_t);
    size_t done = 0;

    do {
        if (!stream_put(stream, kind, tick, (uint32_t)(done / sizeof(uint64_t)),
                        (const char *)data + done, MIN(size - done, most)))
            return false;
        done += most;
    } while (done < size);
    return true;
}
