/*
 * Finds functions that do not keep to the calling convention, on which a probe relies: at an entry
 * or an exit, the flags and the stack below the return address hold nothing.
 */
#include <string.h>

#include "binary/code/operands.h"
#include "binary/code/survey.h"

#define ENTRY_INSTRUCTIONS 8
#define MAX_TAIL_CALL_CHAIN 8
#define STATUS_FLAGS \
    (ZYDIS_CPUFLAG_CF | ZYDIS_CPUFLAG_PF | ZYDIS_CPUFLAG_ZF | ZYDIS_CPUFLAG_SF | ZYDIS_CPUFLAG_OF)

#define MOV_TO_R10D "\x41\xba"
#define MOV_TO_R11D "\x41\xbb"
#define CLEAR_R11D "\x45\x31\xdb"

static const char takes_state[] = "it takes flags or the red zone from the code before it";
static const char splits_stack[] = "it runs on a split stack";

static bool starts_with(const struct code_map *map, const struct instruction *instruction,
                        const char *bytes, size_t size)
{
    const uint8_t *found = code_map_bytes(map, instruction->address, size);

    return found && !memcmp(found, bytes, size);
}

#define STARTS_WITH(map, instruction, bytes) starts_with(map, instruction, bytes, sizeof(bytes) - 1)

static bool expects_state(const struct code_map *map, const struct code_function *function,
                          bool uses_red_zone)
{
    const struct instruction *at = code_instruction_at(function, function->entry);
    bool flags_are_own = false, red_zone_is_own = !uses_red_zone;
    struct full_instruction full;

    for (int i = 0; at && i < ENTRY_INSTRUCTIONS && !(flags_are_own && red_zone_is_own) &&
                    decode_in_full(map, at, &full);
         i++, at++) {
        const ZydisAccessedFlags *flags = full.is.cpu_flags;

        if (!flags_are_own && (at->flags & READS_FLAGS))
            return true;
        flags_are_own |= flags && ((flags->modified | flags->set_0 | flags->set_1) & STATUS_FLAGS);
        for (size_t j = 0; j < full.is.operand_count && !red_zone_is_own; j++) {
            const ZydisDecodedOperand *operand = &full.operands[j];

            if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY ||
                operand->mem.base != ZYDIS_REGISTER_RSP)
                continue;
            if (operand->actions == ZYDIS_OPERAND_ACTION_READ && operand->mem.disp.value < 0)
                return true;
            red_zone_is_own = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
        }
        if (at->flow != FLOW_NEXT || ends_part(function, at))
            break;
    }
    return false;
}

static struct code_function *function_at(const struct code_map *map, uint64_t entry)
{
    return (struct code_function *)code_map_function_at(map, entry);
}

/* The functions that it tail-calls return in its place. */
static void obstruct_callee(const struct code_map *map, uint64_t entry, const char *reason,
                            int depth)
{
    struct code_function *callee = function_at(map, entry);

    if (!callee || callee->obstacle || depth > MAX_TAIL_CALL_CHAIN)
        return;
    callee->obstacle = reason;
    vec_each (instruction, &callee->instructions)
        if (instruction->flow == FLOW_TAIL_CALL || instruction->flow == FLOW_TAIL_BRANCH)
            obstruct_callee(map, instruction->target, reason, depth + 1);
}

/* __morestack takes sizes in r10 and r11, and finds the body one byte after the ret that follows.
 */
static bool asks_for_more_stack(const struct code_map *map, const struct code_function *function,
                                const struct instruction *call)
{
    return call[1].flow == FLOW_RETURN && call - function->instructions.items >= 2 &&
           (STARTS_WITH(map, call - 1, MOV_TO_R11D) || STARTS_WITH(map, call - 1, CLEAR_R11D)) &&
           STARTS_WITH(map, call - 2, MOV_TO_R10D);
}

static void check_call(const struct code_map *map, struct code_function *function,
                       const struct instruction *call, bool uses_red_zone)
{
    if (ends_part(function, call) || (call->flags & (CALL_NEVER_RETURNS | IS_AFTER_END)))
        return;
    if (asks_for_more_stack(map, function, call)) {
        function->obstacle = splits_stack;
        obstruct_callee(map, call->target, splits_stack, 0);
    }
    if ((call[1].flags & (READS_FLAGS | STARTS_BLOCK)) == READS_FLAGS)
        obstruct_callee(map, call->target, "it returns a result in the flags", 0);
    if (uses_red_zone)
        obstruct_callee(map, call->target, "a caller keeps data below the stack pointer", 0);
}

/* A retpoline calls its own body, and there replaces the return address with a register. */
static bool is_retpoline(const struct code_map *map, const struct code_function *function)
{
    const struct instruction *call = code_instruction_at(function, function->entry);
    const struct instruction *store =
        call && call->flow == FLOW_CALL ? code_instruction_at(function, call->target) : NULL;

    return store && (STARTS_WITH(map, store, "\x48\x89") || STARTS_WITH(map, store, "\x4c\x89"));
}

static void check_tail_call(const struct code_map *map, struct code_function *function,
                            const struct instruction *jump, bool has_dead_code)
{
    const struct code_function *callee = function_at(map, jump->target);

    if (callee && callee->obstacle == takes_state)
        obstruct(&function->obstacle, "it hands flags or the red zone to another function");
    else if (callee && has_dead_code && is_retpoline(map, callee))
        obstruct(&function->obstacle, "it jumps to its own labels through a retpoline");
}

static bool is_push(const struct code_map *map, const struct instruction *instruction)
{
    struct full_instruction full;

    return decode_in_full(map, instruction, &full) && full.is.mnemonic == ZYDIS_MNEMONIC_PUSH;
}

static void check_transfers(const struct code_map *map, struct code_function *function,
                            bool uses_red_zone)
{
    bool has_dead_code = false;

    vec_each (instruction, &function->instructions)
        has_dead_code |= !(instruction->flags & (IS_LIVE | IS_NOP));
    vec_each (instruction, &function->instructions) {
        if (instruction->flow == FLOW_CALL)
            check_call(map, function, instruction, uses_red_zone);
        else if (instruction->flow == FLOW_TAIL_CALL || instruction->flow == FLOW_TAIL_BRANCH)
            check_tail_call(map, function, instruction, has_dead_code);
        else if (instruction->flow == FLOW_RETURN && instruction > function->instructions.items &&
                 is_push(map, instruction - 1))
            obstruct(&function->obstacle, "it jumps by pushing an address and returning");
    }
}

static bool uses_red_zone(const struct piece *owner)
{
    for (const struct piece *piece = owner; piece; piece = piece->next_part)
        if (piece->uses_red_zone)
            return true;
    return false;
}

/* Unwinders know it by its bytes: the number of rt_sigreturn, and a system call. */
static bool is_signal_trampoline(const struct code_map *map, const struct code_function *function)
{
    const struct instruction *first = code_instruction_at(function, function->entry);

    return first && (STARTS_WITH(map, first, "\x48\xc7\xc0\x0f\0\0\0\x0f\x05") ||
                     STARTS_WITH(map, first, "\xb8\x0f\0\0\0\x0f\x05"));
}

void survey_check_conventions(struct survey *survey)
{
    const struct code_map *map = survey->map;

    vec_each (piece, &survey->pieces) {
        if (piece->owner != piece)
            continue;

        struct code_function *function = &map->functions.items[piece->function];
        if (is_signal_trampoline(map, function))
            function->obstacle = "it returns from signal handlers";
        else if (expects_state(map, function, uses_red_zone(piece)))
            function->obstacle = takes_state;
    }
    vec_each (piece, &survey->pieces)
        if (piece->owner == piece)
            check_transfers(map, &map->functions.items[piece->function], uses_red_zone(piece));
}
