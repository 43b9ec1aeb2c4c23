/* The job's table of names, in shared memory. Lock-free and safe in signal handlers. */
#pragma once

#include "runtime/link.h"

/* Longer names are cut. */
#define NAME_MAX_SIZE (256 * KIB)

/* Equal texts of one category get one name, in every process. 0 when the table is full. */
uint32_t names_intern(const char *text, size_t size, uint32_t category);

static inline struct wire_name *names_entry(uint32_t name)
{
    return (struct wire_name *)&recorder.control->name_words[name % WIRE_NAME_WORDS];
}
