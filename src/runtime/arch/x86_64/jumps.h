/* Recognises the jumps that reach from one part of a function to another. */
#pragma once

#include "base/common.h"

#define CPU_FAR_JUMP_SIZE 6 /* at most */

/* Where a jmp or jcc with 32 bits of distance goes, if these bytes are one; else 0. */
static inline uintptr_t cpu_far_jump_target(uintptr_t address)
{
    const uint8_t *code = (const uint8_t *)address;
    size_t opcode_size = code[0] == 0xe9 ? 1 : code[0] == 0x0f && code[1] >> 4 == 8 ? 2 : 0;
    int32_t distance;

    if (!opcode_size)
        return 0;
    __builtin_memcpy(&distance, code + opcode_size, sizeof(distance));
    return address + opcode_size + sizeof(distance) + (uintptr_t)(intptr_t)distance;
}
