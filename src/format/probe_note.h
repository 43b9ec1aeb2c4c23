/*
 * The note, alone in a PT_NOTE, by which the image of a rewritten file is found. Its values are
 * part of its name, since an empty NT_VERSION is the one note of a stranger that eu-elflint
 * accepts.
 */
#pragma once

#include "format/probes.h"

struct probe_note {
    uint32_t name_size, description_size, type;
    char owner[8];
    /* CRC-32 of the image. The build id stays the original's, so only this tells copies apart. */
    uint32_t checksum;
    uint64_t image_address; /* its last byte is 0, which ends the name */
} __attribute__((packed, may_alias));

#define PROBE_NOTE_START \
    .name_size = sizeof(struct probe_note) - offsetof(struct probe_note, owner), \
    .type = PROBE_NOTE_TYPE, .owner = PROBE_NOTE_OWNER

/* Takes the contents of a PT_NOTE, and gives NULL if they are not ours. Safe in signal handlers. */
static inline const struct probe_note *probe_note_in(const void *notes, size_t size)
{
    static const struct probe_note start = {PROBE_NOTE_START};

    return size >= sizeof(start) &&
                   !__builtin_memcmp(notes, &start, offsetof(struct probe_note, checksum))
               ? notes
               : NULL;
}
