#include "binary/patch/placement.h"

#include "binary/patch/windows.h"

struct placer {
    struct placement *placement;
    struct draft *draft;
};

/* The probe belongs to the site that will be added next. */
static bool add_probe(const struct placer *placer, uint32_t index, enum probe_place place,
                      enum probe_handler handler)
{
    uint32_t site = placer->placement->first_site + (uint32_t)placer->placement->sites.count;

    return windows_add_probe(placer->draft, (struct probe){index, site, place, handler});
}

static void add_site(const struct placer *placer, enum probe_site_kind kind, uint64_t start,
                     uint64_t end, unsigned number)
{
    vec_push(&placer->placement->sites, (struct placed_site){kind, {start, end}, number});
}

static const char *add_at_entry(const struct placer *placer, enum probe_handler handler)
{
    struct draft *draft = placer->draft;
    const struct instruction *entry = &draft->code[draft->entry];
    const struct cfi_rule *frame = &draft->rules.machine.row.cfa;

    if (entry->address != draft->function->entry && (entry->flags & REACHED_OTHERWISE))
        return "an indirect jump may lead back to its entry";
    if (rules_find(&draft->rules, entry->address) == RULES_FOUND &&
        memcmp(frame, &rules_without_frame.cfa, sizeof(*frame)) != 0)
        return "is not entered by a call";
    return add_probe(placer, draft->entry, ON_ARRIVAL, handler) ? NULL
                                                                : "no room for a jump at its entry";
}

static bool jumps_through_red_zone(const struct draft *draft, uint32_t index)
{
    struct reused_operand operand;

    return !draft->code[index].target &&
           (!opcodes_reuse_operand(draft_bytes(draft, index), &draft->code[index], OPERAND_JUMP, 0,
                                   &operand) ||
            operand.is_below_stack);
}

static const char *add_calls(const struct placer *placer)
{
    const struct draft *draft = placer->draft;
    const char *failure = add_at_entry(placer, PROBE_CALL);

    for (uint32_t i = 0; i < draft->count && !failure; i++) {
        enum flow flow = draft->code[i].flow;
        bool always_leaves = flow == FLOW_RETURN || flow == FLOW_TAIL_CALL;

        if (!always_leaves && flow != FLOW_TAIL_BRANCH && flow != FLOW_EITHER_JUMP)
            continue;
        if (flow != FLOW_RETURN && jumps_through_red_zone(draft, i))
            failure = "leaves by an address that a probe would overwrite";
        else if (!add_probe(placer, i, always_leaves ? ON_EXECUTION : ON_LEAVING, PROBE_RETURN))
            failure = "no room for a jump at one of its exits";
    }
    add_site(placer, PROBE_SITE_FUNCTION, draft->function->entry, 0, 0);
    return failure;
}

static bool add_on_edge(const struct placer *placer, const struct code_edge *edge,
                        enum probe_handler handler)
{
    const struct draft *draft = placer->draft;
    uint32_t from = draft_index_of(draft, edge->from);

    if (from == NO_SLOT)
        return edge->to == draft->function->entry;

    const struct instruction *source = &draft->code[from];
    bool is_next = edge->to == draft_end_of(draft, from) && draft_is_adjacent(draft, from + 1);
    bool jumps = source->flow != FLOW_CALL && source->target == edge->to;
    bool falls = is_next && draft_falls_through(draft, from);

    /* These two stay in place, so the probe is on the other end. */
    if (is_next && (source->flow == FLOW_CALL || (source->flags & IS_ENDBR)))
        return !(draft->code[from + 1].flags & (IS_LANDING_PAD | IS_INDIRECT_TARGET)) &&
               add_probe(placer, from + 1, ON_ARRIVAL, handler);
    if (source->flow == FLOW_TAIL_CALL)
        return add_probe(placer, from, ON_EXECUTION, handler);
    return (jumps || falls) && (!jumps || add_probe(placer, from, ON_LEAVING, handler)) &&
           (!falls || add_probe(placer, from, ON_FALLING_THROUGH, handler));
}

static bool add_on_edges(const struct placer *placer, const struct code_edge *edges, size_t count,
                         enum probe_handler handler)
{
    for (size_t i = 0; i < count; i++) {
        bool is_repeated =
            i && edges[i].from == edges[i - 1].from && edges[i].to == edges[i - 1].to;

        if (!is_repeated && !add_on_edge(placer, &edges[i], handler))
            return false;
    }
    return true;
}

static bool add_loop(const struct placer *placer, const struct code_loop *loop)
{
    return !loop->obstacle &&
           (loop->header != placer->draft->function->entry ||
            !add_at_entry(placer, PROBE_LOOP_BEGIN)) &&
           add_on_edges(placer, loop->entries.items, loop->entries.count, PROBE_LOOP_BEGIN) &&
           add_on_edges(placer, loop->exits.items, loop->exits.count, PROBE_LOOP_END);
}

static void add_loops(const struct placer *placer)
{
    struct draft *draft = placer->draft;
    code_loops loops = code_loops_find(draft->map, draft->function);

    vec_each (loop, &loops) {
        struct draft_mark mark = draft_mark(draft);
        uint32_t last = draft_index_of(draft, loop->last);

        if (last != NO_SLOT && add_loop(placer, loop)) {
            add_site(placer, PROBE_SITE_LOOP, loop->first, draft_end_of(draft, last),
                     (unsigned)(loop - loops.items));
        } else {
            draft_take_back(draft, mark);
            placer->placement->skipped_loops++;
        }
    }
    code_loops_free(&loops);
}

static bool add_block(const struct placer *placer, uint32_t first, uint32_t end)
{
    const struct draft *draft = placer->draft;

    if (!(draft->code[first].flags & IS_ENDBR))
        return add_probe(placer, first, ON_EXECUTION, PROBE_COUNT);
    if (first + 1 < end)
        return add_probe(placer, first + 1, ON_EXECUTION, PROBE_COUNT);
    /* The block is only an endbr64, and branches to the next one must not count for it. */
    return draft_is_adjacent(draft, end) && !(draft->code[end].flags & REACHED_OTHERWISE) &&
           !(end == draft->entry && (draft->code[first].flags & REACHED_BY_BRANCH)) &&
           draft->slots[first].first_source == NO_SLOT &&
           add_probe(placer, end, ON_ARRIVAL, PROBE_COUNT);
}

static void add_blocks(const struct placer *placer)
{
    const struct draft *draft = placer->draft;
    unsigned number = 0;

    for (uint32_t first = 0, end; first < draft->count; first = end) {
        end = first + 1;
        if (draft->code[first].flags & IS_PADDING)
            continue;
        while (draft_is_adjacent(draft, end) &&
               !(draft->code[end].flags & (STARTS_BLOCK | IS_PADDING)))
            end++;
        if (add_block(placer, first, end))
            add_site(placer, PROBE_SITE_COVERED_BLOCK, draft->code[first].address,
                     draft_end_of(draft, end - 1), number);
        else
            placer->placement->skipped_blocks++;
        number++;
    }
}

const char *placement_make(struct placement *placement, struct draft *draft,
                           const struct probe_request *request)
{
    struct placer placer = {placement, draft};
    const char *failure = request->times_calls ? add_calls(&placer) : NULL;

    if (!failure && request->coverage == COVERAGE_FUNCTIONS) {
        failure = add_at_entry(&placer, PROBE_COUNT);
        add_site(&placer, PROBE_SITE_COVERED_FUNCTION, draft->function->entry, 0, 0);
    }
    if (failure)
        return failure;
    if (request->times_loops)
        add_loops(&placer);
    if (request->coverage == COVERAGE_BLOCKS)
        add_blocks(&placer);
    if (placement->sites.count)
        return NULL;
    return request->coverage ? "no room for a jump in any block" : "has no loop that can be timed";
}
