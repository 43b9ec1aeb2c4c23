/*
 * Appends to a recording. A full disk is not an error for the caller: events that cannot be written
 * leave a gap in the count that each block carries, and records are kept until they can be.
 */
#pragma once

#include <sys/types.h>

#include "base/bytes.h"
#include "format/block.h"
#include "format/exchange_codec.h"
#include "format/recording.h"

#define WRITER_BLOCK_SIZE (256 * KIB)

struct writer {
    int fd;
    off_t size, spare_offset;
    struct ZSTD_CCtx_s *compressor;
    byte_vec records, events, block;
    uint32_t sequence, track, event_count;
    uint64_t tick, events_flushed;
    bool is_hurried; /* the program is gaining on us, so the next block is compressed less */
    bool has_gap;    /* events were lost, so the failure stands */
    int failure;     /* the errno of the last write that failed, until that is made up for */
    struct folding *folding; /* if set, it gets the events in place of the file */
    struct exchange_slots slots;
};

/* Creates the file, which must not exist, and starts it with `node`. */
int writer_open(struct writer *writer, const char *path, const struct record *node);
/* The same in an empty file, which it takes over. 0, or -errno with no message. */
int writer_start(struct writer *writer, int fd, const struct record *node);
void writer_add_record(struct writer *writer, const struct record *record);
void writer_flush(struct writer *writer);
/* Stores a few records in space set aside at the start, replacing the last such call's. */
void writer_use_spare(struct writer *writer, const struct record records[], size_t count);
/* After a flush: if all that a full disk refused has been written after all, that is no loss. */
void writer_forget_failure(struct writer *writer);
void writer_close(struct writer *writer);

void writer_encode_record(byte_vec *out, const struct record *record);
/* Appends encoded records, in blocks of about `block_size`. Gives how many bytes of them fitted. */
size_t writer_append_records(struct writer *writer, enum block_kind kind, const byte_vec *records,
                             size_t block_size);

#define WRITER_RECORD(writer, record_kind, ...) \
    writer_add_record(writer, &(struct record){.kind = (record_kind), .fields = {__VA_ARGS__}})

void writer_switch_track(struct writer *writer, uint32_t track);

static inline void writer_ready_track(struct writer *writer, uint32_t track)
{
    if (unlikely(writer->track != track || writer->events.count >= WRITER_BLOCK_SIZE))
        writer_switch_track(writer, track);
}

#define WRITER_EVENT_SIZE(field_count) (1 + (1 + (field_count)) * VARINT_MAX_SIZE)

/* `step` is the event's tick less the last one's. Gives the end of what it wrote. */
static inline __attribute__((always_inline)) uint8_t *
writer_encode_event(uint8_t *at, enum event_kind kind, uint64_t step, const uint64_t fields[],
                    unsigned count)
{
    while (count && !fields[count - 1])
        count--;
    *at++ = (uint8_t)(count << 4 | kind);
    at = varint_put(at, step << 1 ^ (uint64_t)((int64_t)step >> 63));
    for (unsigned i = 0; i < count; i++)
        at = varint_put(at, fields[i]);
    return at;
}

static inline void writer_put_event(struct writer *writer, enum event_kind kind, uint64_t tick,
                                    const uint64_t fields[], unsigned count)
{
    uint8_t *at = bytes_room(&writer->events, WRITER_EVENT_SIZE(count));

    bytes_commit(&writer->events,
                 writer_encode_event(at, kind, tick - writer->tick, fields, count));
    writer->tick = tick;
}

static inline __attribute__((always_inline)) void
writer_add_event(struct writer *writer, uint32_t track, enum event_kind kind, uint64_t tick,
                 const uint64_t fields[], unsigned count)
{
    writer_ready_track(writer, track);
    writer_put_event(writer, kind, tick, fields, count);
    writer->event_count++;
}

/* Of the innermost open region. It is not counted as an event. */
static inline void writer_add_exchange(struct writer *writer, uint32_t track, uint64_t tick,
                                       const struct exchange *exchange)
{
    uint64_t fields[EXCHANGED_FIELDS];

    writer_ready_track(writer, track);
    exchange_encode(&writer->slots, track, exchange, fields);
    writer_put_event(writer, EVENT_EXCHANGE, tick, fields, EXCHANGED_FIELDS);
}

#define WRITER_EVENT(writer, track, kind, tick, ...) \
    writer_add_event(writer, track, kind, tick, (const uint64_t[]){__VA_ARGS__}, \
                     ARRAY_SIZE(((const uint64_t[]){__VA_ARGS__})))
