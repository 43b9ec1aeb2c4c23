/*
 * Bounded reading of untrusted bytes. A read past the end gives 0 and sets `failed`, so a parser
 * checks once, at the end. Safe in signal handlers.
 */
#pragma once

#include "base/common.h"

struct cursor {
    const uint8_t *at, *end;
    bool failed;
};

static inline struct cursor cursor_over(const void *data, size_t size)
{
    return (struct cursor){.at = data, .end = size ? (const uint8_t *)data + size : data};
}

static inline size_t cursor_left(const struct cursor *cursor)
{
    return (size_t)(cursor->end - cursor->at);
}

static inline void cursor_fail(struct cursor *cursor)
{
    cursor->at = cursor->end;
    cursor->failed = true;
}

/* Steps over `size` bytes and gives a cursor over them. */
static inline struct cursor cursor_take(struct cursor *cursor, uint64_t size)
{
    if (size > cursor_left(cursor)) {
        cursor_fail(cursor);
        return *cursor;
    }
    cursor->at += size;
    return (struct cursor){.at = cursor->at - size, .end = cursor->at};
}

/* A little-endian number of up to 8 bytes. */
static inline uint64_t cursor_fixed(struct cursor *cursor, size_t size)
{
    struct cursor bytes = cursor_take(cursor, size);
    uint64_t value = 0;

    while (bytes.end > bytes.at)
        value = value << 8 | *--bytes.end;
    return value;
}

static inline int64_t cursor_fixed_signed(struct cursor *cursor, size_t size)
{
    unsigned spare_bits = 64 - 8 * (unsigned)size;

    return (int64_t)(cursor_fixed(cursor, size) << spare_bits) >> spare_bits;
}

/* Unsigned LEB128, which is also protobuf's varint. */
static inline uint64_t cursor_varint(struct cursor *cursor)
{
    if (likely(cursor->at < cursor->end && *cursor->at < 0x80))
        return *cursor->at++;

    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && cursor->at < cursor->end; shift += 7) {
        uint8_t byte = *cursor->at++;

        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    cursor_fail(cursor);
    return 0;
}

/* Signed LEB128. */
static inline int64_t cursor_varint_signed(struct cursor *cursor)
{
    const uint8_t *start = cursor->at;
    uint64_t value = cursor_varint(cursor);
    size_t bits = 7 * (size_t)(cursor->at - start);

    if (!cursor->failed && bits < 64 && (cursor->at[-1] & 0x40))
        value |= ~0ULL << bits;
    return (int64_t)value;
}
