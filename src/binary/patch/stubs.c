#include "binary/patch/stubs.h"

#define STUB_ALIGNMENT 16
#define TRAP 0xcc
#define WORD ((int32_t)sizeof(uint64_t))
#define DISTANCE_SIZE ((uint32_t)sizeof(int32_t))
#define DWARF_RAX 0
#define CONDITION_BELOW 2
#define CONDITION_EQUAL 4
#define CONDITION_NOT_EQUAL 5
#define HANDLER_CALL_SIZE 12

_Static_assert(PROBE_LOOP_DEPTH == CPU_RED_ZONE + WORD, "the red zone and the flags");

struct inner_jump {
    uint32_t distance_at, target;
};

/* The call of a probe at an entry or an exit lies after the rest, so that silence takes no jump. */
struct detour {
    const struct probe *probe;
    uint32_t jump_end;
};

struct writer {
    struct stubs *stubs;
    struct draft *draft;
    byte_vec *out;
    const struct probe *next_probe, *last_probe;
    const struct cfi_row *row; /* NULL if the function has no unwind entry */
    int32_t depth;             /* how far the stub has lowered the stack pointer */
    const char *failure;
    VEC(struct detour) detours;
};

#define PUT(writer, ...) \
    bytes_add((writer)->out, (const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__}))

static uint32_t here(const struct writer *writer)
{
    return (uint32_t)writer->out->count;
}

static void put_u32(struct writer *writer, uint32_t value)
{
    bytes_add(writer->out, &value, sizeof(value));
}

static void set_u32(struct writer *writer, uint32_t at, uint32_t value)
{
    memcpy(writer->out->items + at, &value, sizeof(value));
}

static void use_rules(struct writer *writer, const struct cfi_row *row, int32_t depth)
{
    writer->row = row;
    writer->depth = depth;
    stub_unwind_set(&writer->stubs->unwind, here(writer), row, (uint32_t)depth);
}

static void use_rules_of(struct writer *writer, uint64_t address, int32_t depth)
{
    struct rules *rules = &writer->draft->rules;

    if (rules_find(rules, address) == RULES_UNREADABLE)
        writer->stubs->unwind.has_failed = true;
    use_rules(writer, rules->state == RULES_FOUND ? &rules->machine.row : NULL, depth);
}

/* Follows each instruction of ours that moves the stack pointer. */
static void deepen(struct writer *writer, int32_t by)
{
    use_rules(writer, writer->row, writer->depth + by);
}

static void stand_for(struct writer *writer, uint64_t address, bool is_probe)
{
    struct stubs *stubs = writer->stubs;
    struct probe_origin origin = {here(writer), is_probe, address};

    if (stubs->origins.count && vec_last(&stubs->origins)->offset == origin.offset)
        stubs->origins.count--;
    if (!stubs->origins.count || vec_last(&stubs->origins)->address != address ||
        vec_last(&stubs->origins)->is_probe != is_probe)
        vec_push(&stubs->origins, origin);
}

static void note_reach(struct stubs *stubs, uint64_t address)
{
    stubs->reached.start = MIN(stubs->reached.start, address);
    stubs->reached.end = MAX(stubs->reached.end, address);
}

/* For a distance in the instruction that has just been written. */
static void aim_at_module(struct writer *writer, uint32_t at, uint64_t address)
{
    set_u32(writer, at, (uint32_t)address - here(writer));
    vec_push(&writer->stubs->plan->module_distances, at);
    note_reach(writer->stubs, address);
}

static void put_module_distance(struct writer *writer, uint64_t address)
{
    put_u32(writer, 0);
    aim_at_module(writer, here(writer) - DISTANCE_SIZE, address);
}

static void put_data_distance(struct writer *writer, size_t offset, uint32_t bytes_after)
{
    vec_push(&writer->stubs->data_distances, here(writer));
    put_u32(writer, (uint32_t)offset - (here(writer) + DISTANCE_SIZE + bytes_after));
}

/* The distance of a forward jump, which `land` fills in. */
static uint32_t put_open_distance(struct writer *writer)
{
    put_u32(writer, 0);
    return here(writer);
}

static void land(struct writer *writer, uint32_t jump_end)
{
    set_u32(writer, jump_end - DISTANCE_SIZE, here(writer) - jump_end);
}

static void put_lower_stack(struct writer *writer, int32_t by)
{
    PUT(writer, 0x48, 0x8d, 0xa4, 0x24); /* lea -by(%rsp), %rsp */
    put_u32(writer, (uint32_t)-by);
    deepen(writer, by);
}

static void put_stack_operation(struct writer *writer, uint8_t opcode, int32_t by)
{
    PUT(writer, opcode);
    deepen(writer, by);
}

#define PUSH_RAX(writer) put_stack_operation(writer, 0x50, WORD)
#define PUSH_RCX(writer) put_stack_operation(writer, 0x51, WORD)
#define PUSH_FLAGS(writer) put_stack_operation(writer, 0x9c, WORD)
#define POP_RAX(writer) put_stack_operation(writer, 0x58, -WORD)
#define POP_RCX(writer) put_stack_operation(writer, 0x59, -WORD)
#define POP_FLAGS(writer) put_stack_operation(writer, 0x9d, -WORD)

static size_t word_of(const struct probe *probe)
{
    return offsetof(struct probe_data, words) + probe->site * sizeof(uint64_t);
}

static void put_word_test(struct writer *writer, const struct probe *probe)
{
    PUT(writer, 0x48, 0x83, 0x3d); /* cmpq $0, word(%rip) */
    put_data_distance(writer, word_of(probe), 1);
    PUT(writer, 0);
}

static void put_handler_call(struct writer *writer, const struct probe *probe)
{
    PUT(writer, 0xff, 0x35); /* push word(%rip) */
    put_data_distance(writer, word_of(probe), 0);
    deepen(writer, WORD);
    PUT(writer, 0xff, 0x15); /* call *handler(%rip) */
    put_data_distance(writer, probe->handler * sizeof(uint64_t), 0);
    deepen(writer, -WORD);
}

static void put_call_unless_silent(struct writer *writer, const struct probe *probe)
{
    put_word_test(writer, probe);
    PUT(writer, OPCODE_SHORT_BRANCH | CONDITION_EQUAL, HANDLER_CALL_SIZE);
    put_handler_call(writer, probe);
}

/* At an entry or an exit, where the flags and the stack below the pointer are dead. */
static void put_outer_probe(struct writer *writer, const struct probe *probe)
{
    put_word_test(writer, probe);
    PUT(writer, OPCODE_ESCAPE, OPCODE_LONG_BRANCH | CONDITION_NOT_EQUAL);
    vec_push(&writer->detours, (struct detour){probe, put_open_distance(writer)});
}

/* In the middle of a function, where the red zone is in use and the flags may be. */
static void put_inner_probe(struct writer *writer, const struct probe *probe, uint64_t next)
{
    if (!opcodes_may_read_flags(writer->draft->map, writer->draft->function, next)) {
        put_lower_stack(writer, PROBE_LOOP_DEPTH);
        put_call_unless_silent(writer, probe);
        put_lower_stack(writer, -PROBE_LOOP_DEPTH);
        return;
    }
    put_lower_stack(writer, CPU_RED_ZONE);
    if (writer->row && stub_unwind_may_use(writer->row, DWARF_RAX)) {
        PUSH_FLAGS(writer);
        put_call_unless_silent(writer, probe);
        POP_FLAGS(writer);
    } else {
        /* Several times faster than popf. */
        PUSH_RAX(writer);
        PUT(writer, 0x9f, 0x0f, 0x90, 0xc0); /* lahf; seto %al */
        put_call_unless_silent(writer, probe);
        PUT(writer, 0x04, 0x7f, 0x9e); /* add $127, %al; sahf */
        POP_RAX(writer);
    }
    put_lower_stack(writer, -CPU_RED_ZONE);
}

static bool has_probe(const struct writer *writer, uint32_t index, enum probe_place place)
{
    const struct probe *probe = writer->next_probe;

    return probe < writer->last_probe && probe->index == index && probe->place == place;
}

/* `next` is where the function goes on after them. */
static void put_probes(struct writer *writer, uint32_t index, enum probe_place place, uint64_t next)
{
    for (; has_probe(writer, index, place); writer->next_probe++) {
        const struct probe *probe = writer->next_probe;
        bool is_at_entry = place == ON_ARRIVAL && index == writer->draft->entry;

        stand_for(writer, place == ON_FALLING_THROUGH ? next : writer->draft->code[index].address,
                  true);
        if (probe->handler == PROBE_RETURN) {
            /* Compilers' rules still name the slots of popped registers, which we overwrite. */
            use_rules(writer, &rules_without_frame, 0);
            put_outer_probe(writer, probe);
        } else if (is_at_entry && probe->handler != PROBE_LOOP_BEGIN) {
            put_outer_probe(writer, probe);
        } else {
            put_inner_probe(writer, probe, next);
        }
    }
}

/* `bytes` are the instruction's own, or another's with the same operand. */
static void put_with_operand(struct writer *writer, uint32_t index, const uint8_t *bytes,
                             size_t size, unsigned rip_offset)
{
    uint32_t start = here(writer);
    int32_t distance;

    bytes_add(writer->out, bytes, size);
    if (!rip_offset)
        return;
    memcpy(&distance, bytes + rip_offset, sizeof(distance));
    aim_at_module(writer, start + rip_offset,
                  draft_end_of(writer->draft, index) + (uint64_t)(int64_t)distance);
}

static void put_copy(struct writer *writer, uint32_t index)
{
    const struct instruction *instruction = &writer->draft->code[index];

    stand_for(writer, instruction->address, false);
    put_with_operand(writer, index, draft_bytes(writer->draft, index), instruction->size,
                     instruction->rip_offset);
}

static void put_reusing_operand(struct writer *writer, uint32_t index, enum operand_use use)
{
    struct reused_operand operand;

    if (opcodes_reuse_operand(draft_bytes(writer->draft, index), &writer->draft->code[index], use,
                              writer->depth, &operand))
        put_with_operand(writer, index, operand.bytes, operand.size, operand.rip_offset);
    else
        writer->failure = "has an indirect jump of an unknown form";
}

static void put_distance_to_target(struct writer *writer, uint32_t index)
{
    const struct draft *draft = writer->draft;
    uint32_t target = draft->slots[index].target;

    if (target != NO_SLOT && draft->slots[target].is_copied &&
        draft->slots[target].door != DOOR_CALL) {
        vec_push(&writer->stubs->inner_jumps, (struct inner_jump){here(writer), target});
        put_u32(writer, 0);
    } else {
        put_module_distance(writer, draft->code[index].target);
    }
}

static void put_branch(struct writer *writer, uint32_t index)
{
    const struct instruction *branch = &writer->draft->code[index];
    struct branch_form form = draft_branch_form(writer->draft, index);
    uint32_t not_taken = 0;

    stand_for(writer, branch->address, false);
    if (form.kind == BRANCH_ON_FLAGS && !has_probe(writer, index, ON_LEAVING)) {
        PUT(writer, OPCODE_ESCAPE, OPCODE_LONG_BRANCH | form.condition);
        put_distance_to_target(writer, index);
        return;
    }
    if (form.kind == BRANCH_ON_FLAGS) {
        PUT(writer, OPCODE_ESCAPE, OPCODE_LONG_BRANCH | (form.condition ^ 1));
        not_taken = put_open_distance(writer);
    } else if (form.kind == BRANCH_ON_COUNTER) {
        bytes_add(writer->out, draft_bytes(writer->draft, index), branch->size - 1U);
        PUT(writer, JUMP_SIZE, OPCODE_JUMP);
        not_taken = put_open_distance(writer);
    }
    put_probes(writer, index, ON_LEAVING, branch->target);
    stand_for(writer, branch->address, false);
    PUT(writer, OPCODE_JUMP);
    put_distance_to_target(writer, index);
    if (not_taken)
        land(writer, not_taken);
}

/* The probes run only if the target is outside the function, or is its entry. */
static void put_either_jump(struct writer *writer, uint32_t index)
{
    const struct code_function *function = writer->draft->function;
    uint64_t address = writer->draft->code[index].address;
    id_vec staying = {0};

    stand_for(writer, address, true);
    put_lower_stack(writer, CPU_RED_ZONE);
    put_reusing_operand(writer, index, OPERAND_PUSH);
    deepen(writer, WORD);
    PUSH_RCX(writer);
    PUSH_FLAGS(writer);
    vec_each (part, &function->parts) {
        uint64_t start = part->start + (part->start == function->entry);

        PUT(writer, 0x48, 0x8d, 0x0d); /* lea start(%rip), %rcx */
        put_module_distance(writer, start);
        PUT(writer, 0x48, 0xf7, 0xd9);                 /* neg %rcx */
        PUT(writer, 0x48, 0x03, 0x4c, 0x24, 2 * WORD); /* add target, %rcx */
        PUT(writer, 0x48, 0x81, 0xf9);                 /* cmp $size, %rcx */
        put_u32(writer, (uint32_t)(part->end - start));
        PUT(writer, OPCODE_ESCAPE, OPCODE_LONG_BRANCH | CONDITION_BELOW);
        vec_push(&staying, put_open_distance(writer));
    }

    int32_t depth = writer->depth;
    PUT(writer, 0x48, 0x8b, 0x4c, 0x24, WORD); /* mov 8(%rsp), %rcx */
    put_lower_stack(writer, -depth);
    put_probes(writer, index, ON_LEAVING, 0);
    put_copy(writer, index);

    stand_for(writer, address, true);
    use_rules_of(writer, address, depth);
    vec_each (jump_end, &staying)
        land(writer, *jump_end);
    POP_FLAGS(writer);
    POP_RCX(writer);
    put_lower_stack(writer, -writer->depth);
    put_copy(writer, index);
    vec_free(&staying);
}

/* The end of a call door's window. */
static void put_call_as_jump(struct writer *writer, uint32_t index)
{
    const struct instruction *call = &writer->draft->code[index];

    stand_for(writer, call->address, true);
    PUSH_RAX(writer);
    PUSH_RAX(writer);
    if (writer->row && stub_unwind_may_use(writer->row, DWARF_RAX))
        writer->stubs->unwind.has_failed = true;
    PUT(writer, 0x48, 0x8d, 0x05); /* lea return_address(%rip), %rax */
    put_module_distance(writer, call->address + call->size);
    PUT(writer, 0x48, 0x89, 0x44, 0x24, WORD); /* mov %rax, 8(%rsp) */
    POP_RAX(writer);
    stand_for(writer, call->address, false);
    if (call->target) {
        PUT(writer, OPCODE_JUMP);
        put_module_distance(writer, call->target);
    } else {
        put_reusing_operand(writer, index, OPERAND_JUMP);
    }
}

static void put_itself(struct writer *writer, uint32_t index)
{
    const struct instruction *instruction = &writer->draft->code[index];
    enum flow flow = instruction->flow;

    if (flow == FLOW_CALL)
        put_call_as_jump(writer, index);
    else if (flow == FLOW_EITHER_JUMP && has_probe(writer, index, ON_LEAVING))
        put_either_jump(writer, index);
    else if (flow == FLOW_JUMP || flow == FLOW_BRANCH || flow == FLOW_TAIL_BRANCH ||
             (flow == FLOW_TAIL_CALL && instruction->target))
        put_branch(writer, index);
    else
        put_copy(writer, index);
}

static void put_falling_through(struct writer *writer, uint32_t index)
{
    const struct draft *draft = writer->draft;
    uint64_t next = draft_end_of(draft, index);

    use_rules_of(writer, next, 0);
    put_probes(writer, index, ON_FALLING_THROUGH, next);
    if (draft_is_adjacent(draft, index + 1) && draft->slots[index + 1].is_copied &&
        draft->slots[index + 1].door != DOOR_CALL)
        return;
    stand_for(writer, next, true);
    PUT(writer, OPCODE_JUMP);
    put_module_distance(writer, next);
}

static void put_instruction(struct writer *writer, uint32_t index)
{
    struct slot *slot = &writer->draft->slots[index];
    uint64_t address = writer->draft->code[index].address;

    slot->arrival = here(writer);
    use_rules_of(writer, address, slot->door == DOOR_CALL ? WORD : 0);
    if (slot->door == DOOR_CALL) {
        stand_for(writer, address, true);
        put_lower_stack(writer, -WORD);
    }
    put_probes(writer, index, ON_ARRIVAL, address);
    slot->label = here(writer);
    put_probes(writer, index, ON_EXECUTION, address);
    put_itself(writer, index);
    if (draft_falls_through(writer->draft, index))
        put_falling_through(writer, index);
}

static void put_detour(struct writer *writer, const struct detour *detour)
{
    const struct probe *probe = detour->probe;
    const struct instruction *instruction = &writer->draft->code[probe->index];
    bool is_exit = probe->handler == PROBE_RETURN;

    land(writer, detour->jump_end);
    stand_for(writer, instruction->address, true);
    if (is_exit || rules_find(&writer->draft->rules, instruction->address) == RULES_ABSENT)
        use_rules(writer, &rules_without_frame, 0);
    else
        use_rules_of(writer, instruction->address, 0);
    put_handler_call(writer, probe);
    if (is_exit && instruction->flow == FLOW_RETURN) {
        put_copy(writer, probe->index);
    } else {
        PUT(writer, OPCODE_JUMP);
        put_u32(writer, detour->jump_end - (here(writer) + DISTANCE_SIZE));
    }
}

static int compare_probes(const void *left, const void *right)
{
    static const uint8_t turns[PROBE_HANDLERS] = {
        [PROBE_CALL] = 0,       [PROBE_COUNT] = 1,  [PROBE_LOOP_END] = 2,
        [PROBE_LOOP_BEGIN] = 3, [PROBE_RETURN] = 4,
    };
    const struct probe *a = left, *b = right;

    if (a->index != b->index)
        return COMPARE(a->index, b->index);
    if (a->place != b->place)
        return COMPARE(a->place, b->place);
    return a->handler != b->handler ? COMPARE(turns[a->handler], turns[b->handler])
                                    : COMPARE(a->site, b->site);
}

static void take_back(struct stubs *stubs, uint32_t offset)
{
    id_vec *distances[] = {&stubs->data_distances, &stubs->plan->module_distances};

    stubs->plan->image.count = offset;
    stub_unwind_take_back(&stubs->unwind, offset);
    while (stubs->origins.count && vec_last(&stubs->origins)->offset >= offset)
        stubs->origins.count--;
    for (size_t i = 0; i < ARRAY_SIZE(distances); i++)
        while (distances[i]->count && *vec_last(distances[i]) >= offset)
            distances[i]->count--;
}

const char *stubs_write(struct stubs *stubs, struct draft *draft)
{
    struct writer writer = {.stubs = stubs, .draft = draft, .out = &stubs->plan->image};
    uint32_t start = here(&writer);

    vec_sort(&draft->probes, compare_probes);
    writer.next_probe = draft->probes.items;
    writer.last_probe = draft->probes.items + draft->probes.count;
    stubs->inner_jumps.count = 0;
    while (here(&writer) % STUB_ALIGNMENT)
        PUT(&writer, TRAP);
    for (uint32_t i = 0; i < draft->count; i++)
        if (draft->slots[i].is_copied)
            put_instruction(&writer, i);
    vec_each (detour, &writer.detours)
        put_detour(&writer, detour);
    vec_free(&writer.detours);
    use_rules(&writer, NULL, 0);
    vec_each (jump, &stubs->inner_jumps)
        set_u32(&writer, jump->distance_at,
                draft->slots[jump->target].label - jump->distance_at - DISTANCE_SIZE);
    note_reach(stubs, draft->code[0].address);
    note_reach(stubs, draft_end_of(draft, draft->count - 1));

    if (writer.next_probe != writer.last_probe)
        writer.failure = "has a probe on a path that does not exist";
    if (stubs->unwind.has_failed)
        writer.failure = "has unwind rules that cannot be moved";
    if (writer.failure)
        take_back(stubs, start);
    return writer.failure;
}

void stubs_free(struct stubs *stubs)
{
    vec_free(&stubs->origins);
    vec_free(&stubs->data_distances);
    vec_free(&stubs->inner_jumps);
    stub_unwind_free(&stubs->unwind);
}
