/*
 * Stands in for the build id of a module that has none, so that a file which has taken its place is
 * not mistaken for it. It covers the sizes of the segments and the starts of the functions, which
 * are the same in memory as in the file, whatever has been patched. Builds that differ in neither
 * share one, so it is kept out of recordings. Safe in signal handlers.
 */
#pragma once

#include <elf.h>

#include "base/hash.h"

/* Then come the id's bytes in hex, as of a build id. */
#define LAYOUT_ID_MARK '~'
/* Of .eh_frame_hdr. Enough for 512 functions, at a cost that a sample can bear. */
#define LAYOUT_ID_TABLE_SIZE (4 * KIB)

static inline uint64_t layout_id(const Elf64_Phdr *segments, size_t count, const void *eh_header,
                                 size_t eh_header_size)
{
    return hash_bytes(eh_header, MIN(eh_header_size, LAYOUT_ID_TABLE_SIZE),
                      hash_bytes(segments, count * sizeof(*segments), 0));
}
