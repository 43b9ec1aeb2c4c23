/*
 * The functions of one x86-64 executable or library, and how control flows in them. It is sound:
 * what it cannot follow, it says of the function in `obstacle`. Addresses are those of the file.
 */
#pragma once

#include "base/vec.h"
#include "binary/elf_file.h"
#include "runtime/unwind/eh_frame.h"

enum flow {
    FLOW_NEXT,
    FLOW_CALL,       /* `target` is 0 if it is indirect */
    FLOW_JUMP,       /* to `target`, in this function */
    FLOW_BRANCH,     /* the same, on a condition */
    FLOW_TABLE_JUMP, /* indirect, and stays in this function */
    FLOW_RETURN,
    FLOW_TAIL_CALL,   /* a jump that leaves the function; `target` is 0 if it is indirect */
    FLOW_TAIL_BRANCH, /* the same, on a condition */
    FLOW_EITHER_JUMP, /* indirect, with no frame: only its target tells whether it leaves */
    FLOW_STOP,        /* ud2, hlt, int3 */
};

enum instruction_flag {
    /* How control may come to it, besides from the instruction before. */
    REACHED_BY_BRANCH = 1 << 0, /* direct jumps and branches of this function */
    /*
     * In a way that no patch can redirect: the entry, a jump table, a label whose address is
     * taken, a landing pad, a call's return, other code, or possibly an unknown indirect jump.
     */
    REACHED_OTHERWISE = 1 << 1,
    STARTS_BLOCK = 1 << 2,
    IS_PADDING = 1 << 3, /* a nop or trap that control never reaches */
    IS_ENDBR = 1 << 4,
    IS_PINNED = 1 << 5,        /* it would not do the same at another address, or may be data */
    IS_FAULT_COVERED = 1 << 6, /* no call, but in a range with a landing pad, and it may fault */
    CALL_NEVER_RETURNS = 1 << 7,
    IS_LANDING_PAD = 1 << 8,
    IS_INDIRECT_TARGET = 1 << 9, /* an indirect jump of this function may lead to it */
};

struct instruction {
    uint64_t address, target;
    uint8_t size, flow;
    uint8_t rip_offset; /* where in it a 32-bit displacement from the next address is; 0 if none */
    uint16_t flags;
};

struct code_range {
    uint64_t start, end;
};

/* An exception that is thrown in the range comes to `pad`. */
struct code_landing {
    uint64_t start, end, pad;
};

enum linkage { LINKAGE_GLOBAL, LINKAGE_LOCAL, LINKAGE_WEAK, LINKAGE_UNIQUE };

struct code_function {
    uint64_t entry;
    const char *symbol; /* mangled; NULL if only its unwind entry is known */
    enum linkage linkage;
    uint8_t visibility;           /* STV_ */
    VEC(struct code_range) parts; /* the entry's first, then the .cold ones */
    /*
     * In order of address, over all parts, with the padding that follows each part. Empty if it
     * could not be decoded.
     */
    VEC(struct instruction) instructions;
    VEC(struct code_landing) landings;
    const char *obstacle; /* NULL, or why no patch of it can be proved safe: a few plain words */
    bool overlaps;        /* it shares code with another function */
    bool has_indirect_calls;
};

struct code_map {
    const struct elf_file *file;
    VEC(struct code_function) functions; /* by entry */
    struct eh_span eh_header, eh_frames;
    struct code_layout *layout; /* private */
};

/*
 * Both files must stay open; `debug` need not have been opened. A static binary, another CPU's
 * binary and a damaged file each fail with a message that names `path` and says so. So does a file
 * that elf_file_open has refused, such as a script.
 */
int code_map_load(struct code_map *map, const struct elf_file *file, const struct elf_file *debug,
                  const char *path);
void code_map_free(struct code_map *map);

/* The file's bytes at an address, or NULL if it has not that many there. */
const uint8_t *code_map_bytes(const struct code_map *map, uint64_t address, size_t size);
/* The function whose entry is exactly there, or NULL. */
const struct code_function *code_map_function_at(const struct code_map *map, uint64_t entry);
/* The index of the function's first instruction that is not below the address. */
uint32_t code_index_from(const struct code_function *function, uint64_t address);
/* The instruction of the function that starts exactly there, or NULL. */
const struct instruction *code_instruction_at(const struct code_function *function,
                                              uint64_t address);
/* The symbol that a call or a jump reaches through the PLT or the GOT, or NULL. */
const char *code_map_import_of(const struct code_map *map, const struct instruction *transfer);
/* Allocates the instruction's text, in Intel syntax. */
char *code_map_disassemble(const struct code_map *map, const struct instruction *instruction);
