#include "binary/patch/windows.h"

#include "binary/patch/islands.h"
#include "binary/patch/plan.h"

/* How far a window may start before its probe, and a gap that is still copied, in instructions. */
#define LONGEST_LEAD 10
#define LONGEST_GAP 12
/* Moving one branch may take moving others. These bound the search. */
#define DEEPEST_CHAIN 5
#define MOST_TRIES 400

/* They rank windows by their time at each call, and by what stays of them after undoing. */
enum cost {
    COST_INSTRUCTION = 1,
    COST_GOOD_ENOUGH = 10,
    COST_REPOINTING = 20,
    COST_CROSSING_LINE = 30,
    COST_SPLITTING_LOOP = 40,
    COST_CALL_DOOR = 45,
    COST_MOVING_BRANCH = 50,
    COST_ISLAND = 70,
    COST_PERMANENT = 200,
    COST_IMPOSSIBLE = 1 << 20,
};

struct window {
    uint32_t first, last;
    enum door door;
    unsigned door_size, cost;
    bool takes_host; /* its island goes in another window */
};

struct choices {
    struct window items[5 * (LONGEST_LEAD + 1)];
    size_t count;
    unsigned lowest_cost;
};

struct search {
    struct draft *draft;
    unsigned depth, tries;
};

static bool move(struct search *search, uint32_t index);

static bool can_repoint(const struct draft *draft, uint32_t branch)
{
    return !(draft->code[branch].flags & IS_PINNED) && draft->code[branch].size <= PATCH_MAX_SIZE &&
           draft_branch_form(draft, branch).is_long;
}

/* Whether the instruction may lie in a window after its start. */
static bool can_follow(const struct draft *draft, uint32_t index)
{
    return draft_is_adjacent(draft, index) && !(draft->code[index].flags & REACHED_OTHERWISE) &&
           (draft->slots[index].door == DOOR_NONE || draft->slots[index].door == DOOR_LONG);
}

static bool needs_door(const struct draft *draft, uint32_t index)
{
    if (draft->code[index].flags & REACHED_OTHERWISE)
        return true;
    if (!draft_is_adjacent(draft, index) || (draft->code[index - 1].flags & IS_PADDING))
        return false;

    enum flow before = draft->code[index - 1].flow;
    return before == FLOW_CALL || before == FLOW_STOP ||
           (draft_falls_through(draft, index - 1) && !draft->slots[index - 1].is_moved);
}

static bool is_in(const struct window *window, uint32_t index)
{
    return index >= window->first && index <= window->last;
}

static unsigned cost_of_sources(const struct draft *draft, const struct window *window,
                                uint32_t index)
{
    uint64_t offset = draft->code[index].address - draft->code[window->first].address;
    unsigned cost = 0;

    draft_each_source (source, draft, index) {
        if (is_in(window, source))
            continue;
        if (offset && offset < window->door_size)
            cost += COST_PERMANENT;
        if (draft->slots[source].is_moved)
            continue;
        cost += can_repoint(draft, source)      ? COST_REPOINTING
                : draft_can_move(draft, source) ? COST_MOVING_BRANCH
                                                : COST_IMPOSSIBLE;
        if (cost >= COST_IMPOSSIBLE)
            break;
    }
    return cost;
}

static void offer(const struct draft *draft, struct choices *choices, struct window window)
{
    unsigned in_line = draft->code[window.first].address % PATCH_LINE_SIZE;

    if (in_line + window.door_size > PATCH_LINE_SIZE)
        window.cost += in_line == PATCH_LINE_SIZE - 1 ? COST_PERMANENT : COST_CROSSING_LINE;
    for (uint32_t i = window.first; i <= window.last; i++) {
        window.cost += COST_INSTRUCTION;
        if (draft->code[i].flow == FLOW_BRANCH && draft->slots[i].target < window.first)
            window.cost += COST_SPLITTING_LOOP;
        if (i > window.first || !window.door || draft->slots[i].is_bypassed)
            window.cost += cost_of_sources(draft, &window, i);
    }
    if (window.cost >= COST_IMPOSSIBLE)
        return;

    size_t at = choices->count++;
    for (; at && choices->items[at - 1].cost > window.cost; at--)
        choices->items[at] = choices->items[at - 1];
    choices->items[at] = window;
    choices->lowest_cost = choices->items[0].cost;
}

/* Makes the window as long as its door. */
static bool grow(const struct draft *draft, struct window *window)
{
    uint64_t start = draft->code[window->first].address;

    while (draft_end_of(draft, window->last) < start + window->door_size) {
        uint32_t next = ++window->last;

        if (!can_follow(draft, next) ||
            !((draft->code[next].flags & IS_PADDING) || draft_can_move(draft, next)))
            return false;
    }
    /* A door in these bytes will go, but an island cannot. */
    for (unsigned i = 0; i < window->door_size; i++)
        if (draft_claim_at(draft, start + i) == CLAIM_ISLAND)
            return false;
    return true;
}

static void offer_jumps(const struct draft *draft, struct choices *choices, uint32_t first,
                        uint32_t last)
{
    struct window with_long = {first, last, DOOR_LONG, JUMP_SIZE, 0, false};
    struct window with_short = {first, last, DOOR_SHORT, SHORT_JUMP_SIZE, COST_ISLAND, false};

    if (!needs_door(draft, first))
        offer(draft, choices, (struct window){first, last, DOOR_NONE, 0, 0, false});
    if (grow(draft, &with_long))
        offer(draft, choices, with_long);
    if (choices->lowest_cost > COST_ISLAND && grow(draft, &with_short)) {
        offer(draft, choices, with_short);
        with_short.takes_host = true;
        with_short.cost += COST_PERMANENT;
        offer(draft, choices, with_short);
    }
}

/* Nothing may branch in or out: only the door puts the return address on the shadow stack. */
static void offer_call(const struct draft *draft, struct choices *choices, uint32_t first,
                       uint32_t index)
{
    uint64_t start = draft->code[first].address;
    struct reused_operand operand;
    uint32_t last = first;

    if (draft->slots[first].is_bypassed && draft->slots[first].first_source != NO_SLOT)
        return;
    while (draft->code[last].flow != FLOW_CALL) {
        if (draft->code[last].flow != FLOW_NEXT || !draft_can_move(draft, last) ||
            !can_follow(draft, ++last) || draft->slots[last].is_moved ||
            draft->slots[last].first_source != NO_SLOT ||
            draft_end_of(draft, last) > start + PATCH_MAX_SIZE)
            return;
    }

    const struct instruction *call = &draft->code[last];
    unsigned size = (unsigned)(draft_end_of(draft, last) - start);

    if (last >= index && size >= JUMP_SIZE && size <= PATCH_MAX_SIZE &&
        !(call->flags & IS_PINNED) &&
        (call->target ||
         (opcodes_reuse_operand(draft_bytes(draft, last), call, OPERAND_JUMP, 0, &operand) &&
          !operand.is_below_stack)))
        offer(draft, choices, (struct window){first, last, DOOR_CALL, size, COST_CALL_DOOR, false});
}

static bool redirect_sources(struct search *search, uint32_t index)
{
    struct draft *draft = search->draft;

    draft_each_source (source, draft, index)
        if (draft->slots[index].door == DOOR_CALL ||
            (!can_repoint(draft, source) && !move(search, source)))
            return false;
    return true;
}

static bool open_window(struct search *search, const struct window *window)
{
    struct draft *draft = search->draft;

    for (uint32_t i = window->first; i <= window->last; i++)
        if (!(draft->code[i].flags & IS_PADDING))
            draft_set_door(draft, i, DOOR_NONE, 0);
    draft_set_door(draft, window->first, window->door, window->door_size);
    if (window->door == DOOR_SHORT &&
        !(window->takes_host ? islands_put_in_window : islands_put_in_padding)(draft,
                                                                               window->first))
        return false;
    for (uint32_t i = window->first; i <= window->last; i++)
        if (draft_is_redirected(draft, i) && !redirect_sources(search, i))
            return false;
    return true;
}

static void list_windows(const struct draft *draft, struct choices *choices, uint32_t index)
{
    bool can_move = draft_can_move(draft, index);

    choices->count = 0;
    choices->lowest_cost = COST_IMPOSSIBLE;
    for (uint32_t first = index;; first--) {
        if (can_move)
            offer_jumps(draft, choices, first, index);
        if (choices->lowest_cost <= COST_GOOD_ENOUGH)
            return;
        offer_call(draft, choices, first, index);
        if (index - first == LONGEST_LEAD || !can_follow(draft, first) ||
            draft->slots[first - 1].is_moved || !draft_can_move(draft, first - 1))
            return;
    }
}

static bool move(struct search *search, uint32_t index)
{
    struct draft *draft = search->draft;
    struct draft_mark mark = draft_mark(draft);
    struct choices choices;
    bool is_moved = draft->slots[index].is_moved;

    if (is_moved || search->depth == DEEPEST_CHAIN)
        return is_moved;
    list_windows(draft, &choices, index);
    search->depth++;
    for (size_t i = 0; i < choices.count && !is_moved; i++) {
        if (search->depth > 1 && search->tries++ >= MOST_TRIES)
            break;
        is_moved = open_window(search, &choices.items[i]);
        if (!is_moved)
            draft_take_back(draft, mark);
    }
    search->depth--;
    return is_moved;
}

bool windows_add_probe(struct draft *draft, struct probe probe)
{
    struct search search = {.draft = draft};
    struct draft_mark mark = draft_mark(draft);

    if (probe.place == ON_ARRIVAL)
        draft_change(draft, probe.index)->is_bypassed = true;
    if (!move(&search, probe.index) ||
        (probe.place == ON_ARRIVAL && !redirect_sources(&search, probe.index))) {
        draft_take_back(draft, mark);
        return false;
    }
    vec_push(&draft->probes, probe);
    return true;
}

/* Where straight code from `first` meets a window, or `first` if it does not soon. */
static uint32_t end_of_gap(const struct draft *draft, uint32_t first)
{
    for (uint32_t i = first; i - first <= LONGEST_GAP && draft_is_adjacent(draft, i); i++) {
        if (draft->slots[i].is_moved)
            return draft->slots[i].door == DOOR_CALL ? first : i;
        if (!draft_can_move(draft, i) || !draft_falls_through(draft, i))
            break;
    }
    return first;
}

void windows_finish(struct draft *draft)
{
    for (uint32_t i = 0; i < draft->count; i++) {
        if (!draft->slots[i].is_moved)
            continue;
        draft->slots[i].is_copied = true;
        if (draft_falls_through(draft, i))
            for (uint32_t end = end_of_gap(draft, i + 1); i + 1 < end; i++)
                draft->slots[i + 1].is_copied = true;
    }
}
