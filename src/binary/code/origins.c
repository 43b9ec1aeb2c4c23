#include "binary/code/origins.h"

#include "binary/code/layout.h"
#include "binary/code/operands.h"

#define MAX_DEPTH 8

static struct origin origin_of_register(struct origin_search *search, size_t user,
                                        ZydisRegister wanted, int depth);

static void list_jumps(struct origin_search *search)
{
    const struct code_function *function = search->function;
    size_t count = function->instructions.count;

    search->first_jump_to = must_calloc(3 * count, sizeof(uint32_t));
    search->next_jump = search->first_jump_to + count;
    search->last_walk = search->next_jump + count;
    for (size_t i = 0; i < count; i++) {
        const struct instruction *jump = &function->instructions.items[i];
        const struct instruction *target = jump->flow == FLOW_JUMP || jump->flow == FLOW_BRANCH
                                               ? code_instruction_at(function, jump->target)
                                               : NULL;
        if (target) {
            uint32_t *first = &search->first_jump_to[target - function->instructions.items];

            search->next_jump[i] = *first;
            *first = (uint32_t)i + 1;
        }
    }
}

void origin_search_free(struct origin_search *search)
{
    free(search->first_jump_to);
}

static ZydisRegister whole(ZydisRegister part)
{
    return ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, part);
}

static bool writes(const struct full_instruction *full, ZydisRegister wanted)
{
    for (size_t i = 0; i < full->is.operand_count; i++) {
        const ZydisDecodedOperand *operand = &full->operands[i];

        if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
            (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) &&
            whole(operand->reg.value) == wanted)
            return true;
    }
    return false;
}

static struct origin either(struct origin a, struct origin b)
{
    struct origin known = a.address ? a : b;

    known.kinds = a.kinds | b.kinds;
    return known;
}

static struct origin origin_of_constant(const struct origin_search *search, uint64_t value)
{
    return (struct origin){layout_code_at(search->map->layout, value) ? FROM_CODE_ADDRESS
                                                                      : FROM_DATA_ADDRESS,
                           .address = value};
}

static struct origin origin_of_operand(struct origin_search *search, size_t user,
                                       const ZydisDecodedOperand *operand, int depth)
{
    const ZydisDecodedOperandMem *memory = &operand->mem;

    if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
        return origin_of_constant(search, operand->imm.value.u);
    if (operand->size != 64)
        return (struct origin){.kinds = FROM_ARITHMETIC};
    if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
        return origin_of_register(search, user, operand->reg.value, depth + 1);
    if (!memory->index && (memory->base == ZYDIS_REGISTER_RSP ||
                           (memory->base == ZYDIS_REGISTER_RBP && memory->disp.value < 0)))
        return (struct origin){.kinds = FROM_UNKNOWN};
    if (!memory->base && memory->scale == sizeof(uint64_t))
        return (struct origin){FROM_POINTER, (uint64_t)memory->disp.value, sizeof(uint64_t)};
    return (struct origin){.kinds = FROM_POINTER};
}

static struct origin origin_of_sum(struct origin a, struct origin b)
{
    bool b_is_base = (a.kinds & FROM_DISTANCE) || (b.kinds & FROM_DATA_ADDRESS);
    struct origin base = b_is_base ? b : a, distance = b_is_base ? a : b;

    if ((base.kinds & FROM_CODE_ADDRESS) || (distance.kinds & ~(FROM_DISTANCE | FROM_UNKNOWN)))
        return (struct origin){.kinds = FROM_ARITHMETIC};
    if (base.kinds & FROM_DATA_ADDRESS)
        return (struct origin){FROM_TABLE, base.address, sizeof(int32_t)};
    return (struct origin){.kinds = FROM_TABLE};
}

static struct origin origin_of_lea(struct origin_search *search, size_t index,
                                   const ZydisDecodedOperandMem *memory, int depth)
{
    const struct instruction *lea = &search->function->instructions.items[index];

    if (memory->base == ZYDIS_REGISTER_RIP)
        return origin_of_constant(search, lea->address + lea->size + (uint64_t)memory->disp.value);
    if (!memory->base || !memory->index || memory->scale > 1 || memory->disp.value)
        return (struct origin){.kinds = FROM_ARITHMETIC};

    struct origin first = origin_of_register(search, index, whole(memory->index), depth + 1);
    return origin_of_sum(first, origin_of_register(search, index, whole(memory->base), depth + 1));
}

static struct origin origin_of_result(struct origin_search *search, size_t index,
                                      const struct full_instruction *full, int depth)
{
    const ZydisDecodedOperand *operands = full->operands;
    struct origin first;

    switch (full->is.mnemonic) {
    case ZYDIS_MNEMONIC_MOV:
        return origin_of_operand(search, index, &operands[1], depth);
    case ZYDIS_MNEMONIC_MOVSXD:
    case ZYDIS_MNEMONIC_CDQE:
        return (struct origin){.kinds = FROM_DISTANCE};
    case ZYDIS_MNEMONIC_LEA:
        return origin_of_lea(search, index, &operands[1].mem, depth);
    case ZYDIS_MNEMONIC_ADD:
        first = origin_of_operand(search, index, &operands[0], depth);
        return origin_of_sum(first, origin_of_operand(search, index, &operands[1], depth));
    case ZYDIS_MNEMONIC_POP:
    case ZYDIS_MNEMONIC_XCHG:
    case ZYDIS_MNEMONIC_MOVQ:
    case ZYDIS_MNEMONIC_VMOVQ:
        return (struct origin){.kinds = FROM_UNKNOWN};
    case ZYDIS_MNEMONIC_XOR:
        if (operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER &&
            operands[0].reg.value == operands[1].reg.value)
            return (struct origin){0};
        /* glibc keeps its pointers to functions mixed with a secret of the process. */
        if (full->is.attributes & ZYDIS_ATTRIB_HAS_SEGMENT_FS)
            return (struct origin){.kinds = FROM_POINTER};
        return (struct origin){.kinds = FROM_ARITHMETIC};
    default:
        if (full->is.meta.category != ZYDIS_CATEGORY_CMOV)
            return (struct origin){.kinds = FROM_ARITHMETIC};
        first = origin_of_operand(search, index, &operands[0], depth);
        return either(first, origin_of_operand(search, index, &operands[1], depth));
    }
}

static bool falls_into_next(const struct instruction *instruction)
{
    return (instruction->flow == FLOW_NEXT || instruction->flow == FLOW_BRANCH ||
            instruction->flow == FLOW_TAIL_BRANCH || instruction->flow == FLOW_CALL) &&
           !(instruction->flags & (CALL_NEVER_RETURNS | IS_PADDING)) &&
           instruction->address + instruction->size == instruction[1].address;
}

/* Gives the origin that control brings along if it may also come by a way that is not listed. */
static unsigned add_predecessors(struct origin_search *search, size_t index, id_vec *queue)
{
    const struct instruction *instruction = &search->function->instructions.items[index];

    if (index && falls_into_next(instruction - 1))
        vec_push(queue, (uint32_t)index - 1);
    for (uint32_t jump = search->first_jump_to[index]; jump && search->steps_left-- > 0;
         jump = search->next_jump[jump - 1])
        vec_push(queue, jump - 1);
    if (instruction->address == search->function->entry)
        return FROM_POINTER;
    return instruction->flags & (IS_INDIRECT_TARGET | IS_LANDING_PAD) ? FROM_UNKNOWN : 0;
}

static struct origin origin_of_register(struct origin_search *search, size_t user,
                                        ZydisRegister wanted, int depth)
{
    if (depth > MAX_DEPTH)
        return (struct origin){.kinds = FROM_UNKNOWN};

    uint32_t walk = ++search->walk_count;
    id_vec queue = {0};
    struct origin origin = {.kinds = add_predecessors(search, user, &queue)};

    for (size_t at = 0; at < queue.count && search->steps_left > 0; at++) {
        size_t index = queue.items[at];
        const struct instruction *instruction = &search->function->instructions.items[index];
        struct full_instruction full;

        if (search->last_walk[index] == walk)
            continue;
        search->last_walk[index] = walk;
        search->steps_left--;
        if (instruction->flow == FLOW_CALL && wanted == ZYDIS_REGISTER_RAX)
            origin.kinds |= FROM_POINTER;
        else if (decode_in_full(search->map, instruction, &full) && writes(&full, wanted))
            origin = either(origin, origin_of_result(search, index, &full, depth));
        else
            origin.kinds |= add_predecessors(search, index, &queue);
    }
    if (search->steps_left <= 0)
        origin.kinds |= FROM_UNKNOWN;
    vec_free(&queue);
    return origin;
}

struct origin origin_of_jump(struct origin_search *search, const struct instruction *jump,
                             int steps)
{
    struct full_instruction full;

    if (!decode_in_full(search->map, jump, &full))
        return (struct origin){.kinds = FROM_UNKNOWN};
    if (!search->first_jump_to && full.operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER)
        list_jumps(search);
    search->steps_left = steps;
    return origin_of_operand(search, (size_t)(jump - search->function->instructions.items),
                             &full.operands[0], 0);
}
