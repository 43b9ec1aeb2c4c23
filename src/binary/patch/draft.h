/*
 * The plan of one function while it is being made. Every change can be taken back.
 *
 * An instruction with a probe is moved to the function's stub. A door is a jump, written over moved
 * instructions, that leads to the copy of the first. A moved instruction needs no door if all that
 * leads to it is moved too, or is a branch that can be repointed. A door and the moved instructions
 * after it are a window.
 */
#pragma once

#include "base/map.h"
#include "binary/patch/opcodes.h"
#include "binary/patch/rules.h"
#include "format/probes.h"

#define NO_SLOT UINT32_MAX

enum door {
    DOOR_NONE,
    DOOR_LONG,
    DOOR_SHORT, /* to an island, which is a long jump in bytes that nothing else runs */
    /*
     * A call that ends where the window's last instruction, a call too, ended. The stub jumps to
     * the callee with that return address, so the stack and the shadow stack stay true.
     */
    DOOR_CALL,
};

/* What is decided for one instruction. Instructions are known by their index in the function. */
struct slot {
    uint32_t target;                    /* of a branch within the function */
    uint32_t first_source, next_source; /* a list of the branches to each instruction */
    uint32_t arrival, label; /* in the image: where falling in leads, and where branches do */
    uint8_t door, door_size;
    int8_t island; /* from the end of a short door */
    bool is_moved;
    bool is_copied;   /* it is in the stub, moved or not */
    bool is_bypassed; /* it has probes that branches to it must not run */
};

enum probe_place {
    ON_ARRIVAL, /* however control comes, except by a branch */
    ON_EXECUTION,
    ON_LEAVING, /* by its jump */
    ON_FALLING_THROUGH,
};

struct probe {
    uint32_t index, site;
    enum probe_place place;
    enum probe_handler handler;
};

/* Each byte of the module has one of these claims, or 1 + its offset in a door. */
enum { CLAIM_NONE = 0, CLAIM_ISLAND = 0xff };

struct draft {
    const struct code_map *map;
    const struct code_function *function;
    const struct instruction *code;
    uint32_t count;
    uint32_t entry; /* after any endbr64 */
    struct slot *slots;
    VEC(struct probe) probes;
    struct rules rules;

    /* Private. The claims are those of all functions. */
    VEC(struct slot) slot_store;
    VEC(struct slot_change) slot_changes;
    VEC(struct claim_change) claim_changes;
    struct map claim_pages;
    VEC(uint8_t) claims;
};

struct draft_mark {
    size_t probes, slot_changes, claim_changes;
};

/* Keeps what the last function claimed. False if this one's branches make no sense. */
bool draft_begin(struct draft *draft, const struct code_function *function);
void draft_free(struct draft *draft);

struct draft_mark draft_mark(const struct draft *draft);
void draft_take_back(struct draft *draft, struct draft_mark mark);

/* The slot, for changing. */
struct slot *draft_change(struct draft *draft, uint32_t index);
void draft_set_door(struct draft *draft, uint32_t index, enum door door, unsigned size);
void draft_set_island(struct draft *draft, uint32_t index, uint64_t address);
uint8_t draft_claim_at(const struct draft *draft, uint64_t address);
bool draft_is_unclaimed(const struct draft *draft, uint64_t address, size_t size);

/* NO_SLOT if no instruction starts there. */
uint32_t draft_index_of(const struct draft *draft, uint64_t address);
const uint8_t *draft_bytes(const struct draft *draft, uint32_t index);
struct branch_form draft_branch_form(const struct draft *draft, uint32_t index);
bool draft_can_move(const struct draft *draft, uint32_t index);

static inline uint64_t draft_end_of(const struct draft *draft, uint32_t index)
{
    return draft->code[index].address + draft->code[index].size;
}

/* Whether there is such an instruction, and it starts where the one before it ends. */
static inline bool draft_is_adjacent(const struct draft *draft, uint32_t index)
{
    return index > 0 && index < draft->count &&
           draft_end_of(draft, index - 1) == draft->code[index].address;
}

static inline bool draft_falls_through(const struct draft *draft, uint32_t index)
{
    enum flow flow = draft->code[index].flow;

    return !(draft->code[index].flags & IS_PADDING) &&
           (flow == FLOW_NEXT || flow == FLOW_BRANCH || flow == FLOW_TAIL_BRANCH);
}

/* Whether branches to the instruction must go straight to its copy. */
static inline bool draft_is_redirected(const struct draft *draft, uint32_t index)
{
    const struct slot *slot = &draft->slots[index];

    return slot->is_moved && (!slot->door || slot->is_bypassed);
}

#define draft_each_source(source, draft, index) \
    for (uint32_t source = (draft)->slots[index].first_source; (source) != NO_SLOT; \
         (source) = (draft)->slots[source].next_source)
