#include "export/pftrace/file.h"

#include <libdeflate.h>

#include "base/text.h"

#define LARGEST_COMPRESSED_SIZE (500 * KIB)

void pftrace_file_open(struct pftrace_file *file, FILE *out, uint64_t most_events)
{
    *file = (struct pftrace_file){out, .most_events = most_events,
                                  .compressor = libdeflate_alloc_compressor(1)};
    if (!file->compressor)
        out_of_memory();
}

void pftrace_file_flush(struct pftrace_file *file)
{
    if (file->events > file->most_events) {
        file->packets.count = 0;
        return;
    }

    uint8_t *room = bytes_room(&file->compressed, LARGEST_COMPRESSED_SIZE);
    size_t size = libdeflate_zlib_compress(file->compressor, file->packets.items,
                                           file->packets.count, room, LARGEST_COMPRESSED_SIZE);
    /* A batch that will not fit goes out as it is. */
    const byte_vec *whole = size ? &file->framed : &file->packets;

    file->framed.count = 0;
    size_t packet = pb_open(&file->framed, TRACE_PACKET);
    pb_bytes(&file->framed, PACKET_COMPRESSED, room, size);
    pb_close(&file->framed, packet);
    if (file->out)
        fwrite(whole->items, 1, whole->count, file->out);
    file->size += whole->count;
    file->packets.count = 0;
}

void pftrace_file_close(struct pftrace_file *file)
{
    if (file->packets.count)
        pftrace_file_flush(file);
    libdeflate_free_compressor(file->compressor);
    vec_free(&file->packets);
    vec_free(&file->compressed);
    vec_free(&file->framed);
}

void pftrace_text(byte_vec *out, unsigned field, const char *text)
{
    char *valid = text_as_utf8(text);

    pb_bytes(out, field, valid, strlen(valid));
    free(valid);
}

void pftrace_intern(byte_vec *out, unsigned field, uint64_t id, const char *text)
{
    size_t entry = pb_open(out, field);

    pb_number(out, ENTRY_ID, id);
    pftrace_text(out, ENTRY_TEXT, text);
    pb_close(out, entry);
}
