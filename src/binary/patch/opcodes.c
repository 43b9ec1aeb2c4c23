#include "binary/patch/opcodes.h"

#include <Zydis/Zydis.h>
#include <string.h>

enum {
    PREFIX_NO_TRACK = 0x3e,
    PREFIX_FS = 0x64,
    PREFIX_GS = 0x65,
    PREFIX_SHORT_ADDRESS = 0x67,
    PREFIX_BOUND = 0xf2,
    PREFIX_REX = 0x40,
    REX_HIGH_BASE = 0x01,
    OPCODE_FIRST_COUNTED = 0xe0,
    OPCODE_LAST_COUNTED = 0xe3,
    OPCODE_INDIRECT = 0xff,
    MODE_BYTE_OFFSET = 1,
    MODE_LONG_OFFSET = 2,
    MODE_REGISTER = 3,
    NUMBER_OF_RSP = 4,
};

#define FLAGS_HORIZON 24
#define STATUS_FLAGS \
    (ZYDIS_CPUFLAG_CF | ZYDIS_CPUFLAG_PF | ZYDIS_CPUFLAG_AF | ZYDIS_CPUFLAG_ZF | \
     ZYDIS_CPUFLAG_SF | ZYDIS_CPUFLAG_OF)

static size_t count_prefixes(const uint8_t *bytes, size_t size)
{
    static const uint8_t known[] = {PREFIX_IGNORED, PREFIX_NO_TRACK,      PREFIX_FS,
                                    PREFIX_GS,      PREFIX_SHORT_ADDRESS, PREFIX_BOUND};
    size_t count = 0;

    while (count < size && memchr(known, bytes[count], sizeof(known)))
        count++;
    return count;
}

struct branch_form opcodes_branch_form(const uint8_t *bytes, size_t size)
{
    size_t prefixes = count_prefixes(bytes, size), rest = size - prefixes;
    const uint8_t *opcode = bytes + prefixes;

    if (rest == SHORT_JUMP_SIZE && *opcode == OPCODE_SHORT_JUMP)
        return (struct branch_form){BRANCH_ALWAYS, 0, false};
    if (rest == SHORT_JUMP_SIZE && (*opcode & 0xf0) == OPCODE_SHORT_BRANCH)
        return (struct branch_form){BRANCH_ON_FLAGS, *opcode & 0xf, false};
    if (rest == SHORT_JUMP_SIZE && *opcode >= OPCODE_FIRST_COUNTED &&
        *opcode <= OPCODE_LAST_COUNTED)
        return (struct branch_form){BRANCH_ON_COUNTER, 0, false};
    if (rest == JUMP_SIZE && *opcode == OPCODE_JUMP)
        return (struct branch_form){BRANCH_ALWAYS, 0, true};
    if (rest == JUMP_SIZE + 1 && *opcode == OPCODE_ESCAPE &&
        (opcode[1] & 0xf0) == OPCODE_LONG_BRANCH)
        return (struct branch_form){BRANCH_ON_FLAGS, opcode[1] & 0xf, true};
    return (struct branch_form){BRANCH_UNKNOWN, 0, false};
}

bool opcodes_reuse_operand(const uint8_t *bytes, const struct instruction *instruction,
                           enum operand_use use, int32_t depth, struct reused_operand *out)
{
    struct cursor in = cursor_over(bytes, instruction->size);
    size_t prefixes = count_prefixes(bytes, instruction->size);
    uint8_t rex = 0;

    *out = (struct reused_operand){0};
    for (; prefixes; prefixes--, in.at++)
        if (use == OPERAND_JUMP || (*in.at != PREFIX_BOUND && *in.at != PREFIX_NO_TRACK))
            out->bytes[out->size++] = *in.at;
    if (cursor_left(&in) && (*in.at & 0xf0) == PREFIX_REX)
        out->bytes[out->size++] = rex = *in.at++;
    if (cursor_left(&in) < 2 || *in.at++ != OPCODE_INDIRECT)
        return false;

    unsigned mode = *in.at >> 6, base = *in.at++ & 7;
    bool may_use_stack = base == NUMBER_OF_RSP && !(rex & REX_HIGH_BASE);

    if (may_use_stack && (mode == MODE_REGISTER || !cursor_left(&in)))
        return false;
    out->bytes[out->size++] = OPCODE_INDIRECT;
    if (may_use_stack && (*in.at & 7) == NUMBER_OF_RSP) {
        uint8_t index = *in.at++;
        int64_t offset = mode ? cursor_fixed_signed(&in, mode == MODE_BYTE_OFFSET ? 1 : 4) : 0;

        out->is_below_stack = offset < 0;
        offset += depth;
        out->bytes[out->size++] = (uint8_t)(MODE_LONG_OFFSET << 6 | use << 3 | base);
        out->bytes[out->size++] = index;
        memcpy(out->bytes + out->size, &offset, sizeof(int32_t));
        out->size += sizeof(int32_t);
        return offset <= INT32_MAX && out->size <= LONGEST_INSTRUCTION;
    }
    out->bytes[out->size++] = (uint8_t)(mode << 6 | use << 3 | base);
    out->rip_offset = instruction->rip_offset ? out->size : 0;
    memcpy(out->bytes + out->size, in.at, cursor_left(&in));
    out->size += cursor_left(&in);
    return true;
}

/* Shifts and repeated comparisons are not among them: with a count of 0 they write nothing. */
static bool writes_all_flags(ZydisMnemonic mnemonic)
{
    switch (mnemonic) {
    case ZYDIS_MNEMONIC_ADD:
    case ZYDIS_MNEMONIC_AND:
    case ZYDIS_MNEMONIC_CMP:
    case ZYDIS_MNEMONIC_COMISD:
    case ZYDIS_MNEMONIC_COMISS:
    case ZYDIS_MNEMONIC_NEG:
    case ZYDIS_MNEMONIC_OR:
    case ZYDIS_MNEMONIC_SUB:
    case ZYDIS_MNEMONIC_TEST:
    case ZYDIS_MNEMONIC_UCOMISD:
    case ZYDIS_MNEMONIC_UCOMISS:
    case ZYDIS_MNEMONIC_XOR:
        return true;
    default:
        return false;
    }
}

bool opcodes_may_read_flags(const struct code_map *map, const struct code_function *function,
                            uint64_t address)
{
    ZydisDecoder decoder;

    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    for (int step = 0; step < FLAGS_HORIZON; step++) {
        const struct instruction *at = code_instruction_at(function, address);
        const uint8_t *bytes = at ? code_map_bytes(map, address, at->size) : NULL;
        ZydisDecodedInstruction decoded;

        if (!bytes)
            return true;
        if (at->flow == FLOW_CALL || at->flow == FLOW_RETURN || at->flow == FLOW_TAIL_CALL)
            return false;
        if (at->flow == FLOW_JUMP) {
            address = at->target;
            continue;
        }
        if (at->flow != FLOW_NEXT ||
            ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, NULL, bytes, at->size, &decoded)) ||
            decoded.mnemonic == ZYDIS_MNEMONIC_SYSCALL ||
            (decoded.cpu_flags && (decoded.cpu_flags->tested & STATUS_FLAGS)))
            return true;
        if (writes_all_flags(decoded.mnemonic))
            return false;
        address += at->size;
    }
    return true;
}
