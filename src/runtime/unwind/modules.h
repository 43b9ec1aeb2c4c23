/*
 * Finds the loaded file that holds an address, without the loader's lock. No list is kept: the
 * loader's own is always current, and the unwinder's cache makes the question rare.
 */
#pragma once

#include <limits.h>
#include <link.h>

#include "runtime/unwind/eh_frame.h"

struct module {
    uintptr_t code_start, code_size, bias;
    struct eh_span eh_header, eh_frames;
    uint32_t name;                    /* in the job's table; 0 if that is full */
    const struct probe_header *image; /* set if this is not the module's own code, but its stubs */
};

struct segments {
    const Elf64_Phdr *items;
    size_t count;
    uintptr_t bias;
};

/* Room for a module's build id and path. */
struct module_scratch {
    char text[2 * 64 + 1 + PATH_MAX];
};

/* Rises before and after each dlclose, so that what was learnt of an address expires. */
extern _Atomic uint32_t modules_epoch;

void modules_prepare(const char *argv0);
const char *modules_program_path(void);
/* Safe in signal handlers. */
bool modules_find(uintptr_t address, struct module *module, struct module_scratch *scratch);

bool modules_segments_of(const struct link_map *map, struct segments *segments);
/* 0 if the job's table is full. */
uint32_t modules_name_of(const struct link_map *map, struct module_scratch *scratch);
/* Reads nothing of the module, which may be gone. `dynamic` is what its l_ld was. */
bool modules_is_loaded(const struct link_map *map, const void *dynamic);
/* The loaded segment with these permissions that holds the address, or an empty span. */
struct eh_span modules_span_holding(struct segments segments, uintptr_t address, unsigned flags);
/* A segment's bytes, if they are all inside a readable one. */
struct eh_span modules_contents_of(struct segments segments, const Elf64_Phdr *segment);
