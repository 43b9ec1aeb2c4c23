/*
 * Prepares a file's debug sections for libdw, which would read them all, and inflate the compressed
 * ones with zlib. Those that we never ask about are hidden, and libdeflate inflates the rest.
 */
#pragma once

#include "base/vec.h"
#include "binary/elf_file.h"

struct changed_section {
    Elf_Scn *section;
    GElf_Shdr header; /* as it was */
    Elf_Data *data;   /* NULL unless it was inflated */
    Elf_Data packed;
};

typedef VEC(struct changed_section) debug_sections;

debug_sections debug_sections_prepare(const struct elf_file *file);
/* Leaves the file, which must still be open, as it was. */
void debug_sections_restore(debug_sections *sections);
/* The bytes that preparing the file would inflate. */
uint64_t debug_sections_inflated_size(const struct elf_file *file);
