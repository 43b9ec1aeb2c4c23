/* An append-only protobuf encoder. A message is opened, filled and closed, with no allocation. */
#pragma once

#include "base/bytes.h"

enum { PB_VARINT = 0, PB_FIXED_64 = 1, PB_SIZED = 2 };

static inline void pb_number(byte_vec *out, unsigned field, uint64_t value)
{
    uint8_t *at = bytes_room(out, 2 * VARINT_MAX_SIZE);

    bytes_commit(out, varint_put(varint_put(at, field << 3 | PB_VARINT), value));
}

/* For fixed64 and double. */
static inline void pb_fixed(byte_vec *out, unsigned field, const void *eight_bytes)
{
    bytes_add_varint(out, field << 3 | PB_FIXED_64);
    bytes_add(out, eight_bytes, 8);
}

static inline void pb_bytes(byte_vec *out, unsigned field, const void *data, size_t size)
{
    bytes_add_varint(out, field << 3 | PB_SIZED);
    bytes_add_varint(out, size);
    bytes_add(out, data, size);
}

/* Leaves one byte for the length, which is enough for nearly all. Gives what pb_close needs. */
static inline size_t pb_open(byte_vec *out, unsigned field)
{
    uint8_t *at = bytes_room(out, VARINT_MAX_SIZE + 1);

    bytes_commit(out, varint_put(at, field << 3 | PB_SIZED) + 1);
    return out->count;
}

static inline void pb_close(byte_vec *out, size_t start)
{
    size_t size = out->count - start;

    if (likely(size < 0x80)) {
        out->items[start - 1] = (uint8_t)size;
        return;
    }

    uint8_t length[VARINT_MAX_SIZE];
    size_t extra = (size_t)(varint_put(length, size) - length) - 1;
    bytes_room(out, extra);
    memmove(out->items + start + extra, out->items + start, size);
    memcpy(out->items + start - 1, length, extra + 1);
    out->count += extra;
}
