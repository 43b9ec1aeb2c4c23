/* Finds the loaded part of a file that holds an address. */
#pragma once

#include <link.h>

#include "base/common.h"

struct segment {
    uintptr_t start;
    size_t size;
};

static inline int segment_widen(struct dl_phdr_info *module, size_t info_size, void *context)
{
    struct segment *found = context;

    (void)info_size;
    for (size_t i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *header = &module->dlpi_phdr[i];
        uintptr_t start = module->dlpi_addr + header->p_vaddr;

        if (header->p_type == PT_LOAD && found->start - start < header->p_memsz) {
            *found = (struct segment){start, header->p_memsz};
            return 1;
        }
    }
    return 0;
}

/* Its size is 0 if no file holds the address. */
static inline struct segment segment_of(const void *address)
{
    struct segment found = {(uintptr_t)address, 0};

    dl_iterate_phdr(segment_widen, &found);
    return found;
}
