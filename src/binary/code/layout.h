/* What the loader sees of a file: its bytes by address, where its code is, and its pointers. */
#pragma once

#include "base/map.h"
#include "binary/code/code_map.h"

enum pointer_kind {
    POINTER_PLAIN,
    POINTER_TO_RESOLVER,    /* of an ifunc */
    POINTER_TO_RESTARTABLE, /* a sequence that the kernel knows by its addresses (rseq) */
};

struct code_pointer {
    uint64_t place, value;
    enum pointer_kind kind;
};

struct code_layout {
    VEC(struct eh_span) segments;
    VEC(struct code_range) code; /* the executable sections but the PLT's, in order */
    /* Into the code. In a file with fixed addresses, all the data that looks like one. */
    VEC(struct code_pointer) pointers;
    VEC(struct code_range) relocated_code;
    struct map import_slots; /* from an address in the GOT to an index in `imports`, plus one */
    VEC(const char *) imports;
    struct map table_starts; /* a set, which the survey fills with the jump tables it finds */
    uint64_t start;          /* of the program; 0 in a library */
    uint64_t size;           /* of all the segments */
    bool has_fixed_addresses, has_go;
};

/* On failure, the message is the reason alone. It must be freed even then. */
int layout_load(struct code_layout *layout, const struct elf_file *file);
void layout_free(struct code_layout *layout);

/* The bytes from there to the end of their segment; none if the file has none there. */
struct eh_span layout_span(const struct code_layout *layout, uint64_t address);
/* The section of code that holds the address, or NULL. */
const struct code_range *layout_code_at(const struct code_layout *layout, uint64_t address);
/* The name of the symbol that the loader puts in that slot of the GOT, or NULL. */
const char *layout_import_at(const struct code_layout *layout, uint64_t slot);
/* Entry `index` of a jump table of 4-byte distances from its start, or of 8-byte addresses. */
uint64_t layout_table_entry(struct eh_span table, size_t entry_size, size_t index);
/* Where the 32-bit displacement at that address leads, if it ends its instruction. */
uint64_t layout_displaced(const struct code_layout *layout, uint64_t address);

#define layout_damaged(what) \
    error_set(ENOEXEC, "it is a damaged ELF file (%s); build or copy it again", what)
