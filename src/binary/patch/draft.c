#include "binary/patch/draft.h"

#define CLAIM_PAGE_SIZE 1024

struct slot_change {
    uint32_t index;
    struct slot old;
};

struct claim_change {
    size_t at;
    uint8_t old;
};

uint32_t draft_index_of(const struct draft *draft, uint64_t address)
{
    uint32_t index = code_index_from(draft->function, address);

    return index < draft->count && draft->code[index].address == address ? index : NO_SLOT;
}

static bool link_branches(struct draft *draft)
{
    for (uint32_t i = 0; i < draft->count; i++) {
        const struct instruction *branch = &draft->code[i];

        if (branch->flow != FLOW_JUMP && branch->flow != FLOW_BRANCH)
            continue;

        uint32_t target = branch->target == draft->function->entry
                              ? draft->entry
                              : draft_index_of(draft, branch->target);
        if (target == NO_SLOT)
            return false;
        draft->slots[i].target = target;
        draft->slots[i].next_source = draft->slots[target].first_source;
        draft->slots[target].first_source = i;
    }
    return true;
}

bool draft_begin(struct draft *draft, const struct code_function *function)
{
    draft->function = function;
    draft->code = function->instructions.items;
    draft->count = (uint32_t)function->instructions.count;
    draft->probes.count = draft->slot_changes.count = draft->claim_changes.count = 0;
    vec_reserve(&draft->slot_store, draft->count);
    draft->slots = draft->slot_store.items;
    for (uint32_t i = 0; i < draft->count; i++)
        draft->slots[i] = (struct slot){.target = NO_SLOT, .first_source = NO_SLOT};

    draft->entry = draft_index_of(draft, function->entry);
    if (draft->entry == NO_SLOT ||
        ((draft->code[draft->entry].flags & IS_ENDBR) && !draft_is_adjacent(draft, ++draft->entry)))
        return false;
    return link_branches(draft);
}

void draft_free(struct draft *draft)
{
    vec_free(&draft->probes);
    vec_free(&draft->slot_store);
    vec_free(&draft->slot_changes);
    vec_free(&draft->claim_changes);
    vec_free(&draft->claims);
    map_free(&draft->claim_pages);
}

struct draft_mark draft_mark(const struct draft *draft)
{
    return (struct draft_mark){draft->probes.count, draft->slot_changes.count,
                               draft->claim_changes.count};
}

void draft_take_back(struct draft *draft, struct draft_mark mark)
{
    draft->probes.count = mark.probes;
    for (; draft->slot_changes.count > mark.slot_changes; draft->slot_changes.count--)
        draft->slots[vec_last(&draft->slot_changes)->index] = vec_last(&draft->slot_changes)->old;
    for (; draft->claim_changes.count > mark.claim_changes; draft->claim_changes.count--)
        draft->claims.items[vec_last(&draft->claim_changes)->at] =
            vec_last(&draft->claim_changes)->old;
}

struct slot *draft_change(struct draft *draft, uint32_t index)
{
    vec_push(&draft->slot_changes, (struct slot_change){index, draft->slots[index]});
    return &draft->slots[index];
}

static size_t claim_index(uint32_t page, uint64_t address)
{
    return (size_t)(page - 1) * CLAIM_PAGE_SIZE + address % CLAIM_PAGE_SIZE;
}

static void claim(struct draft *draft, uint64_t address, uint8_t value)
{
    uint32_t page = map_get(&draft->claim_pages, address / CLAIM_PAGE_SIZE);

    if (!page) {
        page = (uint32_t)(draft->claims.count / CLAIM_PAGE_SIZE) + 1;
        map_put(&draft->claim_pages, address / CLAIM_PAGE_SIZE, page);
        *vec_at(&draft->claims, (size_t)page * CLAIM_PAGE_SIZE - 1) = CLAIM_NONE;
    }

    size_t at = claim_index(page, address);
    vec_push(&draft->claim_changes, (struct claim_change){at, draft->claims.items[at]});
    draft->claims.items[at] = value;
}

uint8_t draft_claim_at(const struct draft *draft, uint64_t address)
{
    uint32_t page = map_get(&draft->claim_pages, address / CLAIM_PAGE_SIZE);

    return page ? draft->claims.items[claim_index(page, address)] : CLAIM_NONE;
}

bool draft_is_unclaimed(const struct draft *draft, uint64_t address, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if (draft_claim_at(draft, address + i))
            return false;
    return true;
}

void draft_set_door(struct draft *draft, uint32_t index, enum door door, unsigned size)
{
    struct slot *slot = draft_change(draft, index);

    for (unsigned i = 0; i < MAX(size, slot->door_size); i++)
        claim(draft, draft->code[index].address + i, i < size ? (uint8_t)(i + 1) : CLAIM_NONE);
    slot->is_moved = true;
    slot->door = door;
    slot->door_size = (uint8_t)size;
}

void draft_set_island(struct draft *draft, uint32_t index, uint64_t address)
{
    draft_change(draft, index)->island =
        (int8_t)(address - draft->code[index].address - SHORT_JUMP_SIZE);
    for (unsigned i = 0; i < JUMP_SIZE; i++)
        claim(draft, address + i, CLAIM_ISLAND);
}

const uint8_t *draft_bytes(const struct draft *draft, uint32_t index)
{
    return code_map_bytes(draft->map, draft->code[index].address, draft->code[index].size);
}

struct branch_form draft_branch_form(const struct draft *draft, uint32_t index)
{
    return opcodes_branch_form(draft_bytes(draft, index), draft->code[index].size);
}

bool draft_can_move(const struct draft *draft, uint32_t index)
{
    const struct instruction *instruction = &draft->code[index];

    if (instruction->flags & (IS_PADDING | IS_ENDBR | IS_PINNED | IS_FAULT_COVERED))
        return false;
    switch (instruction->flow) {
    case FLOW_CALL:
    case FLOW_STOP:
        return false;
    case FLOW_TAIL_CALL:
        return !instruction->target || draft_branch_form(draft, index).kind;
    case FLOW_JUMP:
    case FLOW_BRANCH:
    case FLOW_TAIL_BRANCH:
        return draft_branch_form(draft, index).kind;
    default:
        return true;
    }
}
