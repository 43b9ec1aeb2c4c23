/* The frame around each part of a recording. A block can be found and checked by itself. */
#pragma once

#include <libdeflate.h>

#include "base/common.h"

#define BLOCK_MAGIC "\x89SND"
#define BLOCK_MAX_SIZE (64 * MIB)

enum block_kind { BLOCK_RECORDS = 1, BLOCK_EVENTS = 2, BLOCK_FOLDED = 3 };
enum block_codec { CODEC_NONE = 0, CODEC_ZSTD = 1 };

struct block_header {
    char magic[4];
    uint16_t version;
    uint8_t kind, codec;
    uint32_t stored_size, size;
    uint64_t events_before; /* in earlier blocks, so that a reader can count what it missed */
    uint32_t events, sequence;
    uint32_t payload_crc, header_crc;
};

_Static_assert(sizeof(struct block_header) == 40, "the header is stored as it lies in memory");
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "recordings are little-endian");

static inline uint32_t block_header_crc(const struct block_header *header)
{
    return libdeflate_crc32(0, header, offsetof(struct block_header, header_crc));
}
