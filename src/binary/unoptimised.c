/*
 * Without optimisation, gcc and clang set up a frame, keep every variable in it, and align no
 * loop. Optimised code goes to its frame that often only once it has run out of registers.
 */
#include "binary/unoptimised.h"

#include <Zydis/Zydis.h>
#include <string.h>

#define MOST_BYTES 1024
/* At least one instruction in so many goes to the frame. */
#define FRAME_PART 4
#define LEAST_FRAME_USES 3

static bool sets_up_frame(const uint8_t *code, size_t size)
{
    /* endbr64; push %rbp, then mov %rsp, %rbp */
    static const uint8_t landing[] = {0xf3, 0x0f, 0x1e, 0xfa}, frame[] = {0x55, 0x48, 0x89, 0xe5};

    return size >= sizeof(landing) + sizeof(frame) &&
           !memcmp(code + (memcmp(code, landing, sizeof(landing)) ? 0 : sizeof(landing)), frame,
                   sizeof(frame));
}

static bool shows_optimiser(const ZydisDecodedInstruction *is, const ZydisDecodedOperand *operands)
{
    for (size_t i = 0; i < is->operand_count_visible; i++) {
        if (operands[i].type != ZYDIS_OPERAND_TYPE_REGISTER)
            continue;

        ZydisRegister whole =
            ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, operands[i].reg.value);
        if (whole >= ZYDIS_REGISTER_R13 && whole <= ZYDIS_REGISTER_R15)
            return true;
    }
    return is->mnemonic == ZYDIS_MNEMONIC_NOP && is->length > 1;
}

static bool is_in_frame(const ZydisDecodedOperand *operand)
{
    return operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->mem.base == ZYDIS_REGISTER_RBP;
}

bool code_looks_unoptimised(const uint8_t *code, size_t size)
{
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    ZydisDecodedInstruction is;
    ZydisDecoder decoder;
    size_t count = 0, frame_uses = 0;

    if (!sets_up_frame(code, size))
        return false;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    for (size_t at = 0; at < MIN(size, MOST_BYTES); at += is.length, count++) {
        if (ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, code + at, size - at, &is, operands)) ||
            shows_optimiser(&is, operands))
            return false;
        for (size_t i = 0; i < is.operand_count_visible; i++)
            frame_uses += is_in_frame(&operands[i]);
    }
    return frame_uses >= LEAST_FRAME_USES && frame_uses * FRAME_PART >= count;
}
