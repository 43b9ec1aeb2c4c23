#include "binary/patch/islands.h"

/* Where an island may start. */
struct reach {
    uint64_t low, high;
    uint32_t door;
};

static struct reach reach_of(const struct draft *draft, uint32_t door)
{
    uint64_t from = draft->code[door].address + SHORT_JUMP_SIZE;

    return (struct reach){from - MIN(from, (uint64_t)-INT8_MIN), from + INT8_MAX, door};
}

/* An island has the unwind rules of its place, so they must not mislead. */
static bool try_place(struct draft *draft, struct reach reach, uint64_t address)
{
    if (address < reach.low || address > reach.high ||
        !draft_is_unclaimed(draft, address, JUMP_SIZE) ||
        !rules_can_stand_for(&draft->rules, address, draft->code[reach.door].address))
        return false;
    draft_set_island(draft, reach.door, address);
    return true;
}

/* The door of a short instruction may yet need the first bytes of the padding after it. */
static uint64_t bytes_to_spare(const struct draft *draft, const struct code_function *owner,
                               uint32_t first_padding)
{
    if (!first_padding || owner < draft->function ||
        (owner == draft->function && draft->slots[first_padding - 1].is_moved))
        return 0;
    return JUMP_SIZE - MIN(JUMP_SIZE, owner->instructions.items[first_padding - 1].size);
}

static bool try_padding_of(struct draft *draft, struct reach reach,
                           const struct code_function *owner, bool spares)
{
    const struct instruction *code = owner->instructions.items;
    size_t count = owner->obstacle || owner->overlaps ? 0 : owner->instructions.count;

    for (uint32_t i = code_index_from(owner, reach.low); i < count && code[i].address <= reach.high;
         i++) {
        if (!(code[i].flags & IS_PADDING))
            continue;

        uint64_t start = code[i].address + (spares ? bytes_to_spare(draft, owner, i) : 0);
        uint64_t end = code[i].address + code[i].size;

        while (i + 1 < count && (code[i + 1].flags & IS_PADDING) && code[i + 1].address == end)
            end += code[++i].size;
        for (end = MIN(end, reach.high + JUMP_SIZE); end >= start + JUMP_SIZE; end--)
            if (try_place(draft, reach, end - JUMP_SIZE))
                return true;
    }
    return false;
}

bool islands_put_in_padding(struct draft *draft, uint32_t door)
{
    const struct code_function *first = draft->map->functions.items;
    const struct code_function *end = first + draft->map->functions.count;
    const struct code_function *lowest = draft->function;
    struct reach reach = reach_of(draft, door);
    bool is_in_first_part = reach.high >= draft->function->entry;

    while (is_in_first_part && lowest > first && lowest->entry > reach.low)
        lowest--;
    for (int spares = 1; spares >= 0; spares--)
        for (const struct code_function *owner = lowest;
             owner < end && (owner <= draft->function || owner->entry <= reach.high); owner++)
            if (try_padding_of(draft, reach, owner, spares))
                return true;
    return false;
}

/* Whether a window can take the instruction in at no cost to any other. */
static bool is_easy_to_add(const struct draft *draft, uint32_t index)
{
    return draft_is_adjacent(draft, index) && draft_can_move(draft, index) &&
           !(draft->code[index].flags & REACHED_OTHERWISE) && !draft->slots[index].door &&
           draft->slots[index].first_source == NO_SLOT;
}

static bool try_window_at(struct draft *draft, struct reach reach, uint32_t host)
{
    uint64_t place = draft->code[host].address + JUMP_SIZE;
    struct draft_mark mark = draft_mark(draft);
    uint32_t last = host;

    while (draft_claim_at(draft, place) == CLAIM_ISLAND)
        place += JUMP_SIZE;
    while (draft_end_of(draft, last) < place + JUMP_SIZE)
        if (!is_easy_to_add(draft, ++last))
            return false;
    if (!try_place(draft, reach, place))
        return false;
    if (!draft->slots[host].door) {
        if (!draft_is_unclaimed(draft, draft->code[host].address, JUMP_SIZE)) {
            draft_take_back(draft, mark);
            return false;
        }
        draft_set_door(draft, host, DOOR_LONG, JUMP_SIZE);
    }
    for (uint32_t i = host + 1; i <= last; i++)
        draft_change(draft, i)->is_moved = true;
    return true;
}

bool islands_put_in_window(struct draft *draft, uint32_t door)
{
    struct reach reach = reach_of(draft, door);
    uint32_t first = code_index_from(draft->function, reach.low - MIN(reach.low, JUMP_SIZE));
    uint32_t end = code_index_from(draft->function, reach.high);

    for (uint32_t host = first; host < end; host++)
        if (draft->slots[host].door == DOOR_LONG && try_window_at(draft, reach, host))
            return true;
    for (uint32_t host = first; host < end; host++)
        if (!draft->slots[host].is_moved && draft_can_move(draft, host) &&
            try_window_at(draft, reach, host))
            return true;
    return false;
}
