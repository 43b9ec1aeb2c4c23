/* Decodes one instruction in full, which is too slow to do for all. */
#pragma once

#include <Zydis/Zydis.h>

#include "binary/code/code_map.h"

struct full_instruction {
    ZydisDecodedInstruction is;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

static inline bool decode_in_full(const struct code_map *map, const struct instruction *instruction,
                                  struct full_instruction *full)
{
    const uint8_t *bytes = code_map_bytes(map, instruction->address, instruction->size);
    ZydisDecoder decoder;

    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    return bytes && ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes, instruction->size,
                                                        &full->is, full->operands));
}
