/* The packets of a Perfetto trace, written out in compressed batches. */
#pragma once

#include <stdio.h>

#include "export/pftrace/fields.h"
#include "export/protobuf.h"

/* Perfetto takes compressed packets of up to 512 KB. */
#define PFTRACE_BATCH_SIZE (400 * KIB)

struct pftrace_file {
    FILE *out; /* NULL if the file is only being measured */
    uint64_t size, events;
    uint64_t most_events; /* past this, nothing more is written */
    uint32_t first_sequence;
    byte_vec packets, compressed, framed;
    struct libdeflate_compressor *compressor;
};

void pftrace_file_open(struct pftrace_file *file, FILE *out, uint64_t most_events);
void pftrace_file_flush(struct pftrace_file *file);
void pftrace_file_close(struct pftrace_file *file);

/* The packet's fields go to file->packets. */
static inline size_t pftrace_packet_open(struct pftrace_file *file, uint32_t sequence)
{
    size_t packet = pb_open(&file->packets, TRACE_PACKET);

    pb_number(&file->packets, PACKET_SEQUENCE, file->first_sequence + sequence);
    return packet;
}

static inline void pftrace_packet_close(struct pftrace_file *file, size_t packet)
{
    pb_close(&file->packets, packet);
    if (unlikely(file->packets.count >= PFTRACE_BATCH_SIZE))
        pftrace_file_flush(file);
}

/* Writes a text as valid UTF-8. */
void pftrace_text(byte_vec *out, unsigned field, const char *text);
void pftrace_intern(byte_vec *out, unsigned field, uint64_t id, const char *text);
