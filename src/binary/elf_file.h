/*
 * Opening ELF files and their separate debug files. They are read, not mapped: a file that is
 * overwritten while we look at it must not crash us.
 */
#pragma once

#include <gelf.h>

#include "base/common.h"

#define ELF_VDSO_PATH "[vdso]"

struct elf_file {
    Elf *elf; /* NULL if it is not open */
    int fd;
    void *image;
};

/*
 * Takes over `fd`, or opens `path` if that is negative. A `build_id` other than "" must match; it
 * may be one of format/layout_id.h.
 */
int elf_file_open(struct elf_file *file, int fd, const char *path, const char *build_id);
/* Looks by build id, then by .gnu_debuglink. `debug_folders` is separated by colons. */
bool elf_file_open_debug(struct elf_file *debug, const struct elf_file *file, const char *path,
                         const char *debug_folders);
/* After this, only what has been read already can be used. */
void elf_file_release_descriptor(struct elf_file *file);
void elf_file_close(struct elf_file *file);

/* The first section of that name that has contents, or NULL. */
Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header);
/* Whether it is a program rather than a library. */
bool elf_file_is_program(const struct elf_file *file);
