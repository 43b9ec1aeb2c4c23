#include "format/reader.h"

#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#include "base/error.h"
#include "base/files.h"

/* Low descriptors stay open, so that a recorder can replace a file that is being read. */
#define KEPT_DESCRIPTORS 64
#define MOST_REREADINGS 16

static bool read_header(const struct reader *reader, off_t offset, struct block_header *header)
{
    return file_read_at(reader->fd, header, sizeof(*header), offset) == sizeof(*header) &&
           !memcmp(header->magic, BLOCK_MAGIC, sizeof(header->magic)) &&
           header->header_crc == block_header_crc(header) && header->size <= BLOCK_MAX_SIZE &&
           header->stored_size <= BLOCK_MAX_SIZE;
}

static bool search_header(struct reader *reader, struct block_header *header)
{
    const size_t magic_size = sizeof(header->magic);
    char window[64 * KIB];

    for (off_t start = reader->search_from; start < reader->size;
         start += (off_t)(sizeof(window) - magic_size)) {
        const char *end = window + file_read_at(reader->fd, window, sizeof(window), start);

        for (const char *at = window;
             (at = memmem(at, (size_t)(end - at), BLOCK_MAGIC, magic_size)); at++) {
            reader->offset = start + (at - window);
            if (read_header(reader, reader->offset, header))
                return true;
        }
    }
    return false;
}

/* Leaves reader->offset at the header. */
static bool find_header(struct reader *reader, struct block_header *header)
{
    off_t expected = MIN(reader->offset, reader->size);

    if (reader->offset == reader->size)
        return false;
    if (read_header(reader, reader->offset, header))
        return true;
    /*
     * Search from inside the last block: bytes may be missing from it. A file of false headers
     * would be read once for each.
     */
    if (reader->stepped_back / MOST_REREADINGS <= reader->size && search_header(reader, header)) {
        reader->stepped_back += MAX(expected - reader->offset, 0);
        return true;
    }
    reader->offset = reader->size;
    reader->blocks_missing++;
    return false;
}

/* It keeps nothing between blocks, and making one costs more than reading a small file. */
static ZSTD_DCtx *decompressor(void)
{
    static _Thread_local ZSTD_DCtx *shared;

    if (!shared)
        shared = ZSTD_createDCtx();
    if (!shared)
        out_of_memory();
    return shared;
}

static bool load_payload(struct reader *reader, const struct block_header *header,
                         struct cursor *payload)
{
    uint8_t *stored = bytes_room(&reader->stored, header->stored_size + 1);
    size_t got = file_read_at(reader->fd, stored, header->stored_size, reader->search_from);

    if (got != header->stored_size || libdeflate_crc32(0, stored, got) != header->payload_crc)
        return false;
    if (header->codec == CODEC_NONE) {
        *payload = cursor_over(stored, got);
        return true;
    }
    *payload = cursor_over(bytes_room(&reader->payload, header->size + 1), header->size);
    return header->codec == CODEC_ZSTD &&
           ZSTD_decompressDCtx(decompressor(), reader->payload.items, header->size, stored, got) ==
               header->size;
}

void reader_rest(struct reader *reader)
{
    if (reader->fd >= KEPT_DESCRIPTORS) {
        close(reader->fd);
        reader->fd = -1;
    }
    vec_free(&reader->stored);
    vec_free(&reader->payload);
}

bool reader_next_block(struct reader *reader, enum block_kind kind, struct cursor *payload)
{
    struct block_header header;

    /* A file that has gone meanwhile reads as one that was cut. */
    if (reader->fd < 0)
        reader->fd = file_open_regular(reader->path);
    while (find_header(reader, &header)) {
        reader->search_from = reader->offset + (off_t)sizeof(header);
        reader->offset = reader->search_from + header.stored_size;
        /* A copy of an earlier block would count its events twice. */
        if (header.sequence < reader->next_sequence)
            continue;
        reader->blocks_missing += header.sequence - reader->next_sequence;
        reader->events_missing +=
            header.events_before - MIN(header.events_before, reader->next_event);
        reader->next_sequence = header.sequence + 1;
        reader->next_event = header.events_before + header.events;
        reader->has_seen_folded |= header.kind == BLOCK_FOLDED;
        if (header.kind != kind)
            continue;
        if (load_payload(reader, &header, payload))
            return true;
        reader->blocks_corrupt++;
        reader->events_missing += header.events;
    }
    reader_rest(reader);
    return false;
}

bool reader_next_record(struct cursor *payload, struct record *record)
{
    uint64_t kind = cursor_varint(payload), count = cursor_varint(payload);

    *record = (struct record){.kind = (enum record_kind)MIN(kind, INT32_MAX)};
    for (uint64_t i = 0; i < count && !payload->failed; i++) {
        uint64_t field = cursor_varint(payload);

        if (i < RECORDING_MAX_FIELDS)
            record->fields[i] = field;
    }
    struct cursor text = cursor_take(payload, cursor_varint(payload));
    record->text = (const char *)text.at;
    record->text_size = cursor_left(&text);
    return kind && !payload->failed;
}

void reader_rewind(struct reader *reader)
{
    reader->offset = reader->search_from = reader->stepped_back = 0;
    reader->next_sequence = 0;
    reader->next_event = 0;
    reader->blocks_missing = reader->blocks_corrupt = reader->events_missing = 0;
}

static int check_version(struct reader *reader, const char *path)
{
    struct block_header header;

    if (!find_header(reader, &header))
        return error_set(EINVAL,
                         "%s holds no readable part of a recording; it is empty, wholly "
                         "damaged, or another kind of file",
                         path);
    if (header.version > RECORDING_VERSION)
        return error_set(ENOTSUP,
                         "%s has format version %u, and this Sonde reads up to %u; "
                         "install a newer Sonde",
                         path, header.version, RECORDING_VERSION);
    reader_rewind(reader);
    return 0;
}

int reader_open(struct reader *reader, const char *path)
{
    struct stat file;

    *reader = (struct reader){.fd = file_open_regular(path)};
    if (reader->fd < 0)
        return error_set(-reader->fd, "cannot read %s: %s", path, strerror(-reader->fd));
    reader->size = fstat(reader->fd, &file) ? 0 : file.st_size;
    reader->path = must_strdup(path);

    int status = check_version(reader, path);
    if (status)
        reader_close(reader);
    return status;
}

void reader_close(struct reader *reader)
{
    reader_rest(reader);
    if (reader->fd >= 0)
        close(reader->fd);
    free(reader->path);
}
