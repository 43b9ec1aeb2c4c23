/* Settles the control flow of one function: what its jumps do, and what is padding. */
#include "binary/code/origins.h"
#include "binary/code/survey.h"

#define ORIGIN_STEPS 256
#define CHECKED_RETURNS 4
#define COMPUTES_TARGET "it jumps to an address that it computes"

struct settling {
    struct survey *survey;
    struct code_function *function;
    bool has_indirect_jump, has_table, has_label_taken; /* in any part */
    bool has_indirect_targets, has_dead_code;
};

static struct instruction *instruction_at(const struct settling *settling, uint64_t address)
{
    return (struct instruction *)code_instruction_at(settling->function, address);
}

/* Some compilers and most assembly leave epilogues out of their unwind entries. */
static bool describes_epilogues(struct settling *settling)
{
    int checked = 0;

    vec_each (instruction, &settling->function->instructions) {
        if (instruction->flow != FLOW_RETURN)
            continue;
        if (survey_frame_at(settling->survey, instruction->address) != FRAME_FRESH)
            return false;
        if (++checked == CHECKED_RETURNS)
            break;
    }
    return true;
}

static bool follows_epilogue(const struct settling *settling, const struct instruction *jump)
{
    enum { POP = 0x58, POP_MASK = 0xf8, LEAVE = 0xc9, REX_B = 0x41 };

    if (jump == settling->function->instructions.items)
        return false;

    const uint8_t *bytes = code_map_bytes(settling->survey->map, jump[-1].address, jump[-1].size);
    uint8_t opcode = bytes[bytes[0] == REX_B];
    return (opcode & POP_MASK) == POP || opcode == LEAVE;
}

static bool has_frame_at(struct settling *settling, const struct instruction *jump)
{
    return survey_frame_at(settling->survey, jump->address) == FRAME_BUILT &&
           !follows_epilogue(settling, jump) && describes_epilogues(settling);
}

/* A loop may start at a function's first byte, but only a call takes the frame down to go there. */
static bool calls_itself(struct settling *settling, const struct instruction *jump)
{
    const struct instruction *first = settling->function->instructions.items;

    if (jump->flow != FLOW_JUMP || jump->target != settling->function->entry)
        return false;
    for (const struct instruction *at = jump; at > first && at[-1].flow == FLOW_NEXT; at--)
        if (survey_frame_at(settling->survey, at[-1].address) == FRAME_BUILT)
            return survey_frame_at(settling->survey, jump->address) == FRAME_FRESH;
    return false;
}

static void mark_branches(struct settling *settling)
{
    struct code_function *function = settling->function;

    vec_each (instruction, &function->instructions) {
        if (!settling->has_indirect_jump || instruction->address == function->entry)
            instruction->flags &= ~IS_INDIRECT_TARGET;
        settling->has_indirect_targets |=
            (instruction->flags & (IS_INDIRECT_TARGET | IS_AFTER_END)) == IS_INDIRECT_TARGET;
        if (calls_itself(settling, instruction))
            instruction->flow = FLOW_TAIL_CALL;
        if (!is_direct_jump(instruction))
            continue;

        struct instruction *target = instruction_at(settling, instruction->target);
        if (target)
            target->flags |= REACHED_BY_BRANCH | STARTS_BLOCK;
        else
            obstruct(&function->obstacle, "it jumps into the middle of an instruction");
    }
}

/* Compilers let control run off the end only where it cannot come, and then there is a frame. */
static void run_off_end(struct settling *settling, struct instruction *last)
{
    if (last->flags & CALL_NEVER_RETURNS || last->flow == FLOW_STOP)
        return;

    const struct piece *piece = survey_piece_at(settling->survey, last->address);
    const struct piece *next = survey_piece_at(settling->survey, piece->padded_end);
    bool is_continued = next && next->symbol && !next->is_part &&
                        next->first_frame == FRAME_BUILT &&
                        next->start != settling->survey->layout->start;

    if (is_continued || survey_frame_at(settling->survey, last->address) != FRAME_BUILT)
        obstruct(&settling->function->obstacle, "it runs on into the code that follows it");
    else if (last->flow == FLOW_CALL)
        last->flags |= CALL_NEVER_RETURNS;
    else if (last < vec_last(&settling->function->instructions) && (last[1].flags & IS_AFTER_END))
        last[1].flags |= REACHED_OTHERWISE;
}

/* A handler or a debugger may go on after int3. Even a final call is given the doubt. */
static bool may_go_on(const struct instruction *instruction)
{
    return instruction->flow == FLOW_NEXT || instruction->flow == FLOW_CALL ||
           instruction->flow == FLOW_BRANCH || instruction->flow == FLOW_TAIL_BRANCH ||
           (instruction->flags & IS_NOP);
}

static void follow(struct settling *settling, struct instruction *at, id_vec *pending)
{
    struct code_function *function = settling->function;

    for (; !(at->flags & (IS_LIVE | IS_AFTER_END)); at++) {
        const struct instruction *target =
            is_direct_jump(at) ? instruction_at(settling, at->target) : NULL;

        at->flags |= IS_LIVE;
        if (target && !(target->flags & IS_LIVE))
            vec_push(pending, (uint32_t)(target - function->instructions.items));
        if (!may_go_on(at))
            return;
        if (ends_part(function, at)) {
            run_off_end(settling, at);
            return;
        }
        if (at->flow == FLOW_CALL || at->flow == FLOW_STOP || (at->flags & IS_PINNED))
            at[1].flags |= REACHED_OTHERWISE;
        if (at->flow == FLOW_BRANCH || at->flow == FLOW_TAIL_BRANCH)
            at[1].flags |= STARTS_BLOCK;
    }
}

static void find_live_code(struct settling *settling)
{
    struct code_function *function = settling->function;
    id_vec pending = {0};

    vec_each (instruction, &function->instructions) {
        if (instruction->address == function->entry)
            instruction->flags |= IS_ROOT;
        if (!(instruction->flags & (IS_ROOT | IS_INDIRECT_TARGET)))
            continue;
        instruction->flags |= REACHED_OTHERWISE | STARTS_BLOCK;
        follow(settling, instruction, &pending);
        while (pending.count)
            follow(settling, &function->instructions.items[pending.items[--pending.count]],
                   &pending);
    }
    vec_free(&pending);
}

/* What is neither live nor padding may be data, or be reached in a way that we did not see. */
static void sort_out_dead_code(struct settling *settling)
{
    bool may_be_padding = true;

    vec_each (instruction, &settling->function->instructions) {
        unsigned flags = instruction->flags;

        if (flags & IS_LIVE) {
            may_be_padding = true;
        } else if (may_be_padding && (flags & IS_NOP) &&
                   !(flags & (REACHED_BY_BRANCH | REACHED_OTHERWISE))) {
            instruction->flags = (flags | IS_PADDING) & ~IS_PINNED;
        } else {
            may_be_padding = false;
            instruction->flags = (flags | REACHED_OTHERWISE | IS_PINNED) & ~STARTS_BLOCK;
            settling->has_dead_code |= !(flags & IS_NOP) && instruction->flow != FLOW_STOP &&
                                       instruction->flow != FLOW_JUMP;
        }
    }
}

/* True only if the table starts here, and none of it leads to the start of another function. */
static bool table_stays_inside(struct settling *settling, struct origin origin)
{
    const struct code_map *map = settling->survey->map;
    struct eh_span table = layout_span(map->layout, origin.address);

    if (!origin.entry_size || (origin.kinds != FROM_TABLE && origin.kinds != FROM_POINTER))
        return false;
    for (size_t i = 0; (settling->survey->steps_left -= 16) >= 0; i++) {
        uint64_t target = layout_table_entry(table, origin.entry_size, i);
        const struct piece *piece = survey_piece_at(settling->survey, target);

        if (code_map_function_at(map, target))
            return false;
        if (!instruction_at(settling, target))
            return i > 0 && (!piece || target != piece->end);
    }
    return false;
}

static bool hides_targets(const struct settling *settling, struct origin origin)
{
    if (origin.kinds & (FROM_ARITHMETIC | FROM_DISTANCE))
        return true;
    if (origin.kinds & FROM_TABLE)
        return !settling->has_table ||
               (!origin.address && (settling->has_label_taken || settling->has_dead_code));
    return settling->has_dead_code && (settling->has_label_taken || (origin.kinds & FROM_UNKNOWN));
}

static enum flow flow_of_indirect_jump(struct settling *settling, struct origin_search *search,
                                       const struct instruction *jump)
{
    if (code_map_import_of(settling->survey->map, jump))
        return FLOW_TAIL_CALL;

    struct origin origin = origin_of_jump(search, jump, ORIGIN_STEPS);
    if (hides_targets(settling, origin)) {
        obstruct(&settling->function->obstacle, COMPUTES_TARGET);
        return FLOW_EITHER_JUMP;
    }
    if (!settling->has_indirect_targets)
        return settling->has_dead_code ? FLOW_EITHER_JUMP : FLOW_TAIL_CALL;
    return has_frame_at(settling, jump) || table_stays_inside(settling, origin) ? FLOW_TABLE_JUMP
                                                                                : FLOW_EITHER_JUMP;
}

static void settle_jumps(struct settling *settling)
{
    struct code_function *function = settling->function;
    struct origin_search search = {.map = settling->survey->map, .function = function};

    vec_each (jump, &function->instructions) {
        if (jump->flow == FLOW_EITHER_JUMP)
            jump->flow = flow_of_indirect_jump(settling, &search, jump);
        if (jump->flow != FLOW_TAIL_CALL && jump->flow != FLOW_TAIL_BRANCH)
            continue;
        /* A branch to the function's own end stands for a case that cannot happen. */
        if (jump->target != function->parts.items[0].end && has_frame_at(settling, jump))
            obstruct(&function->obstacle, "it jumps to other code with its frame in place");
    }
    origin_search_free(&search);
}

void survey_settle_flow(struct survey *survey, const struct piece *owner)
{
    struct settling settling = {.survey = survey,
                                .function = &survey->map->functions.items[owner->function]};

    for (const struct piece *piece = owner; piece; piece = piece->next_part) {
        settling.has_indirect_jump |= piece->has_indirect_jump;
        settling.has_table |= piece->has_table;
        settling.has_label_taken |= piece->has_label_taken;
    }
    if (owner->table_leads_to_start ||
        (owner->takes_own_start && settling.has_label_taken && settling.has_indirect_jump))
        obstruct(&settling.function->obstacle, "an indirect jump leads back to its first byte");
    mark_branches(&settling);
    find_live_code(&settling);
    sort_out_dead_code(&settling);
    settle_jumps(&settling);
}
