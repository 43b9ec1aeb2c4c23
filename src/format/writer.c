#include "format/writer.h"

#include <fcntl.h>
#include <unistd.h>
#define ZSTD_STATIC_LINKING_ONLY /* for one parameter, which a library may refuse */
#include <zstd.h>

#include "base/cursor.h"
#include "base/error.h"
#include "base/files.h"
#include "format/folding.h"

#define SPARE_SIZE 512
#define SPARE_SEQUENCE 1

void writer_encode_record(byte_vec *out, const struct record *record)
{
    size_t count = RECORDING_MAX_FIELDS;

    while (count && !record->fields[count - 1])
        count--;
    bytes_add_varint(out, record->kind);
    bytes_add_varint(out, count);
    for (size_t i = 0; i < count; i++)
        bytes_add_varint(out, record->fields[i]);
    bytes_add_varint(out, record->text_size);
    bytes_add(out, record->text, record->text_size);
}

/* The length of the first whole records that fill a block. */
static size_t first_block_of(const uint8_t *records, size_t size, size_t block_size)
{
    struct cursor cursor = cursor_over(records, size);

    while (cursor_left(&cursor) && size - cursor_left(&cursor) < block_size) {
        cursor_varint(&cursor);
        for (uint64_t fields = cursor_varint(&cursor); fields > 0; fields--)
            cursor_varint(&cursor);
        cursor_take(&cursor, cursor_varint(&cursor));
    }
    return size - cursor_left(&cursor);
}

/* Entropy coding alone is two or three times as fast as with matches, for up to twice the size. */
static size_t compress(struct writer *writer, void *to, size_t room, const void *data, size_t size)
{
    const int no_matching = -1000, always_code_literals = 1;
    ZSTD_CCtx *compressor = writer->compressor;
    bool is_hurried = writer->is_hurried;

    writer->is_hurried = false;
    ZSTD_CCtx_reset(compressor, ZSTD_reset_session_and_parameters);
    if (is_hurried && ZSTD_isError(ZSTD_CCtx_setParameter(compressor, ZSTD_c_literalCompressionMode,
                                                          always_code_literals)))
        is_hurried = false;
    ZSTD_CCtx_setParameter(compressor, ZSTD_c_compressionLevel, is_hurried ? no_matching : 1);
    return ZSTD_compress2(compressor, to, room, data, size);
}

/* Leaves the framed block in writer->block. */
static void frame(struct writer *writer, struct block_header header, const void *data, size_t size)
{
    size_t room = ZSTD_compressBound(size), stored_size = size;

    writer->block.count = 0;
    uint8_t *payload = bytes_room(&writer->block, sizeof(header) + room) + sizeof(header);
    if (header.codec == CODEC_ZSTD)
        stored_size = compress(writer, payload, room, data, size);
    if (header.codec == CODEC_NONE || ZSTD_isError(stored_size)) {
        header.codec = CODEC_NONE;
        memcpy(payload, data, stored_size = size);
    }
    memcpy(header.magic, BLOCK_MAGIC, sizeof(header.magic));
    header.version = RECORDING_VERSION;
    header.size = (uint32_t)size;
    header.stored_size = (uint32_t)stored_size;
    header.payload_crc = libdeflate_crc32(0, payload, stored_size);
    header.header_crc = block_header_crc(&header);
    memcpy(writer->block.items, &header, sizeof(header));
    bytes_commit(&writer->block, payload + stored_size);
}

static bool append(struct writer *writer, struct block_header header, const void *data, size_t size)
{
    header.sequence = writer->sequence;
    header.events_before = writer->events_flushed;
    frame(writer, header, data, size);

    int status = file_write_at(writer->fd, writer->block.items, writer->block.count, writer->size);
    if (status) {
        /* If part of the block stays, the next one overwrites it or a reader skips it. */
        (void)!ftruncate(writer->fd, writer->size);
        writer->failure = -status;
        return false;
    }
    writer->size += (off_t)writer->block.count;
    writer->sequence++;
    return true;
}

size_t writer_append_records(struct writer *writer, enum block_kind kind, const byte_vec *records,
                             size_t block_size)
{
    struct block_header header = {.kind = kind, .codec = CODEC_ZSTD};
    size_t done = 0;

    while (done < records->count) {
        size_t size = first_block_of(records->items + done, records->count - done, block_size);

        if (!append(writer, header, records->items + done, size))
            break;
        done += size;
    }
    return done;
}

static bool flush_records(struct writer *writer)
{
    byte_vec *records = &writer->records;
    size_t done = writer_append_records(writer, BLOCK_RECORDS, records, WRITER_BLOCK_SIZE);

    if (done)
        memmove(records->items, records->items + done, records->count -= done);
    return !records->count;
}

void writer_flush(struct writer *writer)
{
    struct block_header header = {
        .kind = BLOCK_EVENTS, .codec = CODEC_ZSTD, .events = writer->event_count};

    /* Records go first, so that a cut file never holds an event without its names. */
    bool has_names = flush_records(writer);
    if (writer->folding)
        fold_events(&writer->folding->fold,
                    cursor_over(writer->events.items, writer->events.count));
    else if (writer->events.count)
        writer->has_gap |=
            !has_names || !append(writer, header, writer->events.items, writer->events.count);
    writer->events_flushed += writer->event_count;
    writer->events.count = 0;
    writer->event_count = writer->track = 0;
    writer->tick = 0;
    memset(&writer->slots, 0, sizeof(writer->slots));
}

void writer_switch_track(struct writer *writer, uint32_t track)
{
    const uint64_t fields[] = {[SWITCH_TRACK] = track};

    if (writer->events.count >= WRITER_BLOCK_SIZE)
        writer_flush(writer);
    writer_put_event(writer, EVENT_TRACK, writer->tick, fields, ARRAY_SIZE(fields));
    writer->track = track;
}

void writer_add_record(struct writer *writer, const struct record *record)
{
    writer_encode_record(&writer->records, record);
    if (writer->folding)
        folding_keep_record(writer->folding, record);
}

void writer_use_spare(struct writer *writer, const struct record records[], size_t count)
{
    struct block_header header = {.kind = BLOCK_RECORDS, .sequence = SPARE_SEQUENCE};
    uint8_t spare[SPARE_SIZE] = {0};
    byte_vec encoded = {0};

    for (size_t i = 0; i < count; i++) {
        writer_encode_record(&encoded, &records[i]);
        if (encoded.count <= sizeof(spare))
            memcpy(spare, encoded.items, encoded.count);
    }
    frame(writer, header, spare, sizeof(spare));
    file_write_at(writer->fd, writer->block.items, writer->block.count, writer->spare_offset);
    vec_free(&encoded);
}

void writer_forget_failure(struct writer *writer)
{
    if (!writer->failure || writer->has_gap || writer->records.count)
        return;
    writer_use_spare(writer, NULL, 0);
    writer->failure = 0;
}

int writer_start(struct writer *writer, int fd, const struct record *node)
{
    static const uint8_t spare[SPARE_SIZE];

    *writer = (struct writer){.fd = fd, .compressor = ZSTD_createCCtx()};
    if (!writer->compressor)
        out_of_memory();

    writer_add_record(writer, node);
    flush_records(writer);
    writer->spare_offset = writer->size;
    append(writer, (struct block_header){.kind = BLOCK_RECORDS}, spare, sizeof(spare));
    if (writer->failure)
        writer_close(writer);
    return -writer->failure;
}

int writer_open(struct writer *writer, const char *path, const struct record *node)
{
    int fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);

    if (fd < 0)
        return error_set(errno, "cannot create %s: %s; %s", path, strerror(errno),
                         errno == EMFILE ? "raise ulimit -n" : "choose another folder with -o");

    int code = -writer_start(writer, fd, node);
    if (!code)
        return 0;
    unlink(path);
    return error_set(code, "cannot write %s: %s; free some space, or choose another folder with -o",
                     path, strerror(code));
}

void writer_close(struct writer *writer)
{
    /* NFS may find only now that its disk is full. */
    if (close(writer->fd) && !writer->failure)
        writer->failure = errno;
    folding_free(writer->folding);
    ZSTD_freeCCtx(writer->compressor);
    vec_free(&writer->records);
    vec_free(&writer->events);
    vec_free(&writer->block);
}
