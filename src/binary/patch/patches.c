#include "binary/patch/patches.h"

/* A walk over the original code that runs again once one patch is undone. */
struct walk {
    const struct draft *draft;
    uint32_t patched;   /* the instruction that has the patch */
    uint32_t *seen_for; /* for each instruction, 1 + the last `patched` whose walk met it */
    id_vec pending;
};

static void visit(struct walk *walk, uint32_t index)
{
    const struct slot *slot = &walk->draft->slots[index];

    /* All other instructions work whatever has been undone. */
    if (slot->is_moved && !slot->door && walk->seen_for[index] != walk->patched + 1) {
        walk->seen_for[index] = walk->patched + 1;
        vec_push(&walk->pending, index);
    }
}

static bool is_under_other_patch(const struct walk *walk, uint32_t index)
{
    const struct draft *draft = walk->draft;

    for (uint64_t at = draft->code[index].address; at < draft_end_of(draft, index); at++) {
        uint8_t claim = draft_claim_at(draft, at);

        if (claim == CLAIM_ISLAND ||
            (claim && at - (claim - 1) != draft->code[walk->patched].address))
            return true;
    }
    return false;
}

/* It can be if the code that it gives back never runs into bytes that another patch has changed. */
static bool can_undo(struct walk *walk, uint32_t patched)
{
    const struct draft *draft = walk->draft;

    if (draft->code[patched].address % PATCH_LINE_SIZE == PATCH_LINE_SIZE - 1)
        return false;
    walk->patched = patched;
    walk->pending.count = 0;
    vec_push(&walk->pending, patched);
    while (walk->pending.count) {
        uint32_t index = walk->pending.items[--walk->pending.count];

        if (is_under_other_patch(walk, index))
            return false;
        if (draft->slots[index].target != NO_SLOT)
            visit(walk, draft->slots[index].target);
        if (draft_falls_through(draft, index) && draft_is_adjacent(draft, index + 1))
            visit(walk, index + 1);
    }
    return true;
}

static struct patch *add_patch(struct plan *plan, const struct draft *draft, uint32_t first_site,
                               uint64_t address, unsigned size)
{
    struct patch patch = {.address = address, .function = first_site, .size = (uint8_t)size};

    memcpy(patch.original, code_map_bytes(draft->map, address, size), size);
    memcpy(patch.bytes, patch.original, size);
    vec_push(&plan->patches, patch);
    return vec_last(&plan->patches);
}

/* The patch ends with the distance. */
static void aim(struct patch *patch, uint32_t offset)
{
    uint32_t distance = offset - (uint32_t)(patch->address + patch->size);

    memcpy(patch->bytes + patch->size - sizeof(distance), &distance, sizeof(distance));
    patch->image_distance_at = (uint8_t)(patch->size - sizeof(distance) + 1);
}

static void make_jump(struct patch *patch, uint8_t opcode, uint32_t offset)
{
    memset(patch->bytes, PREFIX_IGNORED, patch->size);
    patch->bytes[patch->size - JUMP_SIZE] = opcode;
    aim(patch, offset);
}

void patches_add(struct plan *plan, const struct draft *draft, uint32_t first_site)
{
    struct walk walk = {.draft = draft, .seen_for = must_calloc(draft->count, sizeof(uint32_t))};

    for (uint32_t i = 0; i < draft->count; i++) {
        const struct slot *slot = &draft->slots[i];
        bool is_repointed =
            !slot->is_moved && slot->target != NO_SLOT && draft_is_redirected(draft, slot->target);

        if (!slot->door && !is_repointed)
            continue;

        uint64_t address = draft->code[i].address;
        struct patch *patch = add_patch(plan, draft, first_site, address,
                                        is_repointed ? draft->code[i].size : slot->door_size);

        patch->is_undone = can_undo(&walk, i);
        if (is_repointed) {
            aim(patch, draft->slots[slot->target].label);
        } else if (slot->door == DOOR_SHORT) {
            patch->bytes[0] = OPCODE_SHORT_JUMP;
            patch->bytes[1] = (uint8_t)slot->island;
            address += (uint64_t)(SHORT_JUMP_SIZE + slot->island);
            make_jump(add_patch(plan, draft, first_site, address, JUMP_SIZE), OPCODE_JUMP,
                      slot->arrival);
        } else {
            make_jump(patch, slot->door == DOOR_CALL ? OPCODE_CALL : OPCODE_JUMP, slot->arrival);
        }
    }
    free(walk.seen_for);
    vec_free(&walk.pending);
}
