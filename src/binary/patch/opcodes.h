/* What moving an instruction needs to know of its encoding. */
#pragma once

#include "binary/code/code_map.h"

enum {
    OPCODE_SHORT_BRANCH = 0x70, /* plus the condition */
    OPCODE_LONG_BRANCH = 0x80,  /* the same, after OPCODE_ESCAPE */
    OPCODE_ESCAPE = 0x0f,
    OPCODE_CALL = 0xe8,
    OPCODE_JUMP = 0xe9,
    OPCODE_SHORT_JUMP = 0xeb,
    PREFIX_IGNORED = 0x2e,
};

#define JUMP_SIZE 5
#define SHORT_JUMP_SIZE 2
#define LONGEST_INSTRUCTION 15

struct branch_form {
    enum {
        BRANCH_UNKNOWN,
        BRANCH_ALWAYS,
        BRANCH_ON_FLAGS,
        BRANCH_ON_COUNTER, /* jrcxz and the loops, which have no long form and no opposite */
    } kind;
    uint8_t condition;
    bool is_long; /* it ends with a 32-bit distance */
};

/* For direct jumps and branches. */
struct branch_form opcodes_branch_form(const uint8_t *bytes, size_t size);

enum operand_use { OPERAND_JUMP = 4, OPERAND_PUSH = 6 };

struct reused_operand {
    uint8_t bytes[LONGEST_INSTRUCTION + sizeof(int32_t)];
    uint8_t size, rip_offset;
    bool is_below_stack;
};

/*
 * Makes another instruction with the operand of an indirect jump or call, for a stack pointer that
 * is `depth` lower.
 */
bool opcodes_reuse_operand(const uint8_t *bytes, const struct instruction *instruction,
                           enum operand_use use, int32_t depth, struct reused_operand *out);

/* False only if the status flags are surely written before they are read, from that address on. */
bool opcodes_may_read_flags(const struct code_map *map, const struct code_function *function,
                            uint64_t address);
