/* Decodes every piece from its start to its end, and gives each the padding that follows it. */
#include <Zydis/Zydis.h>
#include <pthread.h>
#include <sched.h>
#include <string.h>

#include "base/search.h"
#include "binary/code/survey.h"

#define RED_ZONE 128
#define PIECES_IN_A_BATCH 128
#define MOST_THREADS 8

/* Values of the ModRM and SIB bytes' fields. */
enum { MOD_REGISTER = 3, RM_SIB = 4, RM_RIP = 5, SIB_RSP = 4 };

struct decoding {
    const struct code_layout *layout;
    ZydisDecoder decoder;
    /* Those of one piece, so that it needs one allocation for each. */
    VEC(struct instruction) instructions;
    VEC(struct reference) references;
};

static bool names_memory(const ZydisDecodedInstruction *decoded)
{
    return (decoded->attributes & ZYDIS_ATTRIB_HAS_MODRM) &&
           decoded->raw.modrm.mod != MOD_REGISTER && decoded->mnemonic != ZYDIS_MNEMONIC_NOP;
}

static bool is_based_on_stack(const ZydisDecodedInstruction *decoded)
{
    const ZydisDecodedInstructionRaw *raw = &decoded->raw;
    bool is_high_register = decoded->encoding == ZYDIS_INSTRUCTION_ENCODING_VEX    ? !raw->vex.B
                            : decoded->encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX ? !raw->evex.B
                                                                                   : raw->rex.B;

    return raw->modrm.rm == RM_SIB && raw->sib.base == SIB_RSP && raw->sib.index == SIB_RSP &&
           !is_high_register;
}

static void add_number(struct decoding *decoding, uint64_t number)
{
    if (decoding->layout->has_fixed_addresses && layout_span(decoding->layout, number).size)
        vec_push(&decoding->references, (struct reference){.address = number});
}

static void read_memory_operand(struct decoding *decoding, struct piece *piece,
                                const ZydisDecodedInstruction *decoded,
                                struct instruction *instruction)
{
    const ZydisDecodedInstructionRaw *raw = &decoded->raw;
    bool is_access = decoded->mnemonic != ZYDIS_MNEMONIC_LEA;

    if (is_based_on_stack(decoded)) {
        piece->uses_red_zone |= is_access && raw->disp.value < 0 && raw->disp.value >= -RED_ZONE;
        return;
    }
    if (is_access)
        instruction->flags |= MAY_FAULT;
    if (raw->modrm.mod == 0 && raw->modrm.rm == RM_RIP) {
        uint64_t address = instruction->address + instruction->size + (uint64_t)raw->disp.value;

        instruction->rip_offset = raw->disp.offset;
        if (decoded->address_width != 64)
            instruction->flags |= IS_PINNED;
        if (!is_access || layout_code_at(decoding->layout, address))
            vec_push(&decoding->references, (struct reference){address, is_access, true});
    } else if (raw->disp.size == 32) {
        add_number(decoding, (uint64_t)raw->disp.value);
    }
}

static bool is_far(const ZydisDecodedInstruction *decoded)
{
    return decoded->opcode == 0xca || decoded->opcode == 0xcb ||
           (decoded->opcode == 0xff && (decoded->raw.modrm.reg & 1));
}

/* Conditional jumps, moves and sets fill these rows of the opcode maps. */
static bool is_conditional(const ZydisDecodedInstruction *decoded)
{
    unsigned row = decoded->opcode >> 4;

    if (decoded->encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY)
        return false;
    if (decoded->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT)
        return row == 7;
    return decoded->opcode_map == ZYDIS_OPCODE_MAP_0F && (row == 4 || row == 8 || row == 9);
}

static void classify(struct piece *piece, const ZydisDecodedInstruction *decoded,
                     struct instruction *instruction)
{
    bool is_direct = decoded->raw.imm[0].is_relative;

    switch (decoded->mnemonic) {
    case ZYDIS_MNEMONIC_CALL:
        instruction->flow = FLOW_CALL;
        break;
    case ZYDIS_MNEMONIC_JMP:
        instruction->flow = is_direct ? FLOW_JUMP : FLOW_EITHER_JUMP;
        piece->has_indirect_jump |= !is_direct;
        break;
    case ZYDIS_MNEMONIC_RET:
        instruction->flow = FLOW_RETURN;
        break;
    case ZYDIS_MNEMONIC_IRET:
    case ZYDIS_MNEMONIC_IRETD:
    case ZYDIS_MNEMONIC_IRETQ:
    case ZYDIS_MNEMONIC_UIRET:
        obstruct(&piece->obstacle, "it returns from an interrupt");
        /* fall through */
    case ZYDIS_MNEMONIC_UD0:
    case ZYDIS_MNEMONIC_UD1:
    case ZYDIS_MNEMONIC_UD2:
    case ZYDIS_MNEMONIC_HLT:
        instruction->flow = FLOW_STOP;
        instruction->flags |= IS_PINNED | MAY_FAULT;
        return;
    case ZYDIS_MNEMONIC_INT3:
        instruction->flow = FLOW_STOP;
        instruction->flags |= IS_PINNED | IS_NOP;
        return;
    case ZYDIS_MNEMONIC_SYSCALL:
    case ZYDIS_MNEMONIC_SYSENTER:
    case ZYDIS_MNEMONIC_INT:
    case ZYDIS_MNEMONIC_INT1:
        instruction->flags |= IS_PINNED;
        return;
    case ZYDIS_MNEMONIC_NOP:
        instruction->flags |= IS_NOP;
        return;
    case ZYDIS_MNEMONIC_ENDBR64:
        instruction->flags |= IS_ENDBR;
        return;
    case ZYDIS_MNEMONIC_ADC:
    case ZYDIS_MNEMONIC_SBB:
    case ZYDIS_MNEMONIC_PUSHFQ:
    case ZYDIS_MNEMONIC_LAHF:
        instruction->flags |= READS_FLAGS;
        return;
    case ZYDIS_MNEMONIC_DIV:
    case ZYDIS_MNEMONIC_IDIV:
        instruction->flags |= MAY_FAULT;
        return;
    default:
        if (is_direct)
            instruction->flow = FLOW_BRANCH;
        if (is_conditional(decoded))
            instruction->flags |= READS_FLAGS;
        else if (decoded->mnemonic == ZYDIS_MNEMONIC_XBEGIN)
            instruction->flags |= IS_PINNED;
        else if (decoded->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT && decoded->opcode >> 4 == 0xa)
            instruction->flags |= decoded->raw.imm[0].size ? 0 : MAY_FAULT; /* movs and its kin */
        return;
    }
    if (is_far(decoded))
        obstruct(&piece->obstacle, "it changes the code segment");
}

static void add_instruction(struct decoding *decoding, struct piece *piece,
                            const ZydisDecodedInstruction *decoded, uint64_t address)
{
    struct instruction instruction = {.address = address, .size = decoded->length};

    classify(piece, decoded, &instruction);
    if (names_memory(decoded))
        read_memory_operand(decoding, piece, decoded, &instruction);
    if (decoded->raw.imm[0].is_relative)
        instruction.target = address + decoded->length + decoded->raw.imm[0].value.u;
    else if (decoded->raw.imm[0].size >= 32)
        add_number(decoding, decoded->raw.imm[0].value.u);
    vec_push(&decoding->instructions, instruction);
}

static bool decode_at(struct decoding *decoding, struct eh_span code, uint64_t address,
                      uint64_t end, ZydisDecodedInstruction *decoded)
{
    return ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(
        &decoding->decoder, NULL, code.data + (address - code.address), end - address, decoded));
}

/* Takes the nops and traps at the start of the gap that follows a piece. */
static void take_padding(struct decoding *decoding, struct eh_span code, struct piece *piece,
                         struct piece *gap)
{
    ZydisDecodedInstruction decoded;

    while (gap->start < gap->end && decode_at(decoding, code, gap->start, gap->end, &decoded) &&
           (decoded.mnemonic == ZYDIS_MNEMONIC_NOP || decoded.mnemonic == ZYDIS_MNEMONIC_INT3)) {
        add_instruction(decoding, piece, &decoded, gap->start);
        vec_last(&decoding->instructions)->flags |= IS_AFTER_END;
        piece->padded_end = gap->start += decoded.length;
    }
}

#define vec_copy(to, from) \
    ((to)->count = (to)->capacity = (from)->count, \
     (to)->items = (from)->count \
                       ? (void *)must_memdup((from)->items, (from)->count * VEC_ITEM_SIZE(from)) \
                       : NULL)

static void decode_piece(struct decoding *decoding, struct piece *piece, struct piece *next)
{
    struct eh_span code = layout_span(decoding->layout, piece->start);
    ZydisDecodedInstruction decoded;

    decoding->instructions.count = decoding->references.count = 0;
    /* It goes on after a bad byte, since what follows may jump into other functions. */
    for (uint64_t at = piece->start; at < piece->end;) {
        bool is_good = decode_at(decoding, code, at, piece->end, &decoded);

        if (is_good)
            add_instruction(decoding, piece, &decoded, at);
        piece->is_undecodable |= !is_good;
        at += is_good ? decoded.length : 1;
    }
    if (piece->is_undecodable)
        piece->obstacle = "it holds data, or an unknown instruction";
    if (next && next->is_unclaimed &&
        layout_code_at(decoding->layout, next->start) ==
            layout_code_at(decoding->layout, piece->start))
        take_padding(decoding, code, piece, next);
    vec_copy(&piece->instructions, &decoding->instructions);
    vec_copy(&piece->references, &decoding->references);
}

struct shared_work {
    struct survey *survey;
    _Atomic size_t next_batch;
};

/* A piece takes its padding from the gap after it, so a gap goes with the piece before. */
static size_t batch_start(const struct survey *survey, size_t batch)
{
    size_t index = MIN(batch * PIECES_IN_A_BATCH, survey->pieces.count);

    while (batch && index < survey->pieces.count && survey->pieces.items[index].is_unclaimed)
        index++;
    return index;
}

static void *decode_batches(void *argument)
{
    struct shared_work *work = argument;
    struct survey *survey = work->survey;
    struct decoding decoding = {.layout = survey->layout};

    ZydisDecoderInit(&decoding.decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecoderEnableMode(&decoding.decoder, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
    for (size_t batch; (batch = work->next_batch++) * PIECES_IN_A_BATCH < survey->pieces.count;) {
        struct piece *end = survey->pieces.items + batch_start(survey, batch + 1);

        for (struct piece *piece = survey->pieces.items + batch_start(survey, batch); piece < end;
             piece++)
            if (piece->start < piece->end)
                decode_piece(&decoding, piece, piece + 1 < end ? piece + 1 : NULL);
    }
    vec_free(&decoding.instructions);
    vec_free(&decoding.references);
    return NULL;
}

/* Decoding is half of all planning, and the program waits for that. */
void survey_decode(struct survey *survey)
{
    struct shared_work work = {survey, 0};
    pthread_t helpers[MOST_THREADS - 1];
    size_t count = 0, threads = MIN(survey->pieces.count / PIECES_IN_A_BATCH, MOST_THREADS);
    cpu_set_t cpus;

    if (!sched_getaffinity(0, sizeof(cpus), &cpus))
        threads = MIN(threads, (size_t)CPU_COUNT(&cpus));
    while (count + 1 < threads && !pthread_create(&helpers[count], NULL, decode_batches, &work))
        count++;
    decode_batches(&work);
    while (count)
        pthread_join(helpers[--count], NULL);
}

struct instruction *piece_instruction_over(const struct piece *piece, uint64_t address)
{
    struct instruction *code = piece->instructions.items;
    size_t at =
        search_first(i, piece->instructions.count, code[i].address + code[i].size > address);

    return at < piece->instructions.count && code[at].address <= address ? &code[at] : NULL;
}
