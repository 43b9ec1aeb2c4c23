/* An append-only byte buffer. */
#pragma once

#include <string.h>

#include "base/vec.h"

#define VARINT_MAX_SIZE ((size_t)10)

typedef VEC(uint8_t) byte_vec;

/* Room for `size` more bytes; bytes_commit says how far they were filled. */
static inline uint8_t *bytes_room(byte_vec *bytes, size_t size)
{
    vec_reserve(bytes, bytes->count + size);
    return bytes->items + bytes->count;
}

static inline void bytes_commit(byte_vec *bytes, const uint8_t *end)
{
    bytes->count = (size_t)(end - bytes->items);
}

static inline uint8_t *varint_put(uint8_t *at, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *at++ = (uint8_t)(value | 0x80);
    *at++ = (uint8_t)value;
    return at;
}

static inline void bytes_add_varint(byte_vec *bytes, uint64_t value)
{
    bytes_commit(bytes, varint_put(bytes_room(bytes, VARINT_MAX_SIZE), value));
}

static inline void bytes_add(byte_vec *bytes, const void *data, size_t size)
{
    if (size)
        memcpy(bytes_room(bytes, size), data, size);
    bytes->count += size;
}
