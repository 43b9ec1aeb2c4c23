/* The writing end of a chain of chunks. One thread owns it, and never enters it twice at once. */
#pragma once

#include "runtime/link.h"

struct stream {
    uint64_t *cursor, *limit;
    struct wire_chunk *chunk;
    struct wire_stream *shared;
    uint32_t owner;   /* thread slot + 1 */
    uint32_t oldest;  /* the chunk to refill next */
    uint32_t held;    /* how many chunks it has */
    uint32_t spare;   /* how many of those came from the process's allowance */
    uint32_t refills; /* how many times it has refilled one */
    bool is_starved;  /* its last try for a chunk failed */
    bool is_broken;   /* a wild write has cut its chain, so it will get none */
    bool in_handler;  /* so it must never wait */
};

void stream_open(struct stream *stream, uint32_t thread_index, enum wire_stream_id id);
/* Returns its spare chunks to the allowance. The recorder frees the chunks themselves. */
void stream_close(struct stream *stream);
void stream_reset_allowance(void);

/* Moves to an empty chunk. False if none came in time. */
bool stream_advance(struct stream *stream);

static inline bool stream_has_room(const struct stream *stream, size_t words)
{
    return (uintptr_t)stream->cursor + words * sizeof(uint64_t) <= (uintptr_t)stream->limit;
}

/* Shows the recorder the next `words`, which have been written at the cursor. */
static inline void stream_commit(struct stream *stream, size_t words)
{
    stream->cursor += words;
    atomic_store_explicit(&stream->chunk->used, (uint32_t)(stream->cursor - stream->chunk->words),
                          memory_order_release);
}

/* Appends an event that has a payload, of at most WIRE_MAX_PAYLOAD_WORDS. */
bool stream_put(struct stream *stream, enum wire_kind kind, uint64_t tick, uint32_t name,
                const void *payload, size_t size);
/* Sends data of any size as WIRE_FRAMES or WIRE_TEXT pieces. */
bool stream_put_pieces(struct stream *stream, enum wire_kind kind, uint64_t tick, const void *data,
                       size_t size);
