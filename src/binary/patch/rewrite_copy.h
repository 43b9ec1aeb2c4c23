/*
 * An ELF file in memory, while it is rewritten. Whatever its headers name is inside `bytes`, and
 * what stays in the file keeps its offset and its address.
 */
#pragma once

#include "base/bytes.h"
#include "binary/elf_file.h"

#define COPY_PAGE_SIZE ((uint64_t)4096)

struct copy_section {
    Elf64_Shdr header;
    /* It is new or has to move, and `contents` has its bytes. */
    bool is_detached;
    byte_vec contents;
};

struct elf_copy {
    const char *path;
    byte_vec bytes;
    size_t described_size; /* what follows was appended to the file, as by a packager */
    Elf64_Ehdr header;
    VEC(Elf64_Phdr) segments;
    Elf64_Phdr first_load, last_load;
    uint64_t memory_end;
    VEC(struct copy_section) sections;
    VEC(Elf64_Dyn) dynamic;
    uint64_t dynamic_offset;
    size_t dynamic_strings; /* a section */
};

static inline uint64_t copy_align(uint64_t value, uint64_t alignment)
{
    return alignment > 1 ? (value + alignment - 1) / alignment * alignment : value;
}

/* Free the copy whether or not this fails. */
int copy_read(struct elf_copy *copy, int fd, const char *path);
void copy_free(struct elf_copy *copy);
/* Sets the error, for a part such as "its section headers". */
int copy_damaged(const struct elf_copy *copy, const char *part);

/* The file's bytes from an address to the end of its segment; `left` gets how many. Or NULL. */
uint8_t *copy_bytes_from(const struct elf_copy *copy, uint64_t address, size_t *left);
/* The first of that type or tag, or NULL. */
Elf64_Phdr *copy_segment(const struct elf_copy *copy, uint32_t type);
Elf64_Dyn *copy_dynamic(const struct elf_copy *copy, int64_t tag);

/* Sections go by their index, and 0 is none. */
size_t copy_section_named(const struct elf_copy *copy, const char *name);
const char *copy_section_name(const struct elf_copy *copy, size_t section);
uint8_t *copy_section_bytes(const struct elf_copy *copy, size_t section, size_t *size);
/* The pointer lasts until a section is added. */
byte_vec *copy_detach(struct elf_copy *copy, size_t section);
/* It is detached and empty. */
size_t copy_add_section(struct elf_copy *copy, const char *name, Elf64_Shdr header);
void copy_rename_section(struct elf_copy *copy, size_t section, const char *name);
/* Also moves the symbols in it, and the entries of the dynamic table that point to it. */
void copy_move_section(struct elf_copy *copy, size_t section, uint64_t address, uint64_t offset);
/* Whether the loader finds it only by an entry of the dynamic table. */
bool copy_is_dynamic_table(const struct elf_copy *copy, size_t section);

/* A text in a section of strings; "" if none is there. */
const char *copy_string(const struct elf_copy *copy, size_t section, uint64_t offset);
uint32_t copy_add_string(struct elf_copy *copy, size_t section, const char *text);
