/* Hashes for tables; not for adversaries. Safe in signal handlers. */
#pragma once

#include "base/common.h"

static inline uint64_t hash_word(uint64_t word)
{
    word *= 0x9e3779b97f4a7c15ULL;
    word ^= word >> 32;
    word *= 0xd6e8feb86659fd93ULL;
    return word ^ (word >> 32);
}

static inline uint64_t hash_bytes(const void *data, size_t size, uint64_t seed)
{
    const unsigned char *bytes = data;
    uint64_t hash = seed ^ (size << 32), word;

    for (; size >= sizeof(word); bytes += sizeof(word), size -= sizeof(word)) {
        __builtin_memcpy(&word, bytes, sizeof(word));
        hash = hash_word(hash ^ word);
    }
    for (word = 0; size > 0; size--)
        word = word << 8 | bytes[size - 1];
    return hash_word(hash ^ word);
}
