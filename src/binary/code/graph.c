#include "binary/code/graph.h"

#include "base/search.h"
#include "binary/code/layout.h"
#include "binary/code/origins.h"

#define ORIGIN_STEPS 4096

static bool goes_on(const struct instruction *instruction)
{
    return instruction->flow == FLOW_NEXT || instruction->flow == FLOW_BRANCH ||
           instruction->flow == FLOW_TAIL_BRANCH ||
           (instruction->flow == FLOW_CALL && !(instruction->flags & CALL_NEVER_RETURNS));
}

static void find_blocks(struct graph *graph, const struct code_function *function)
{
    const struct instruction *last = NULL;

    vec_each (instruction, &function->instructions) {
        if (instruction->flags & IS_PADDING)
            continue;
        if (!last || (instruction->flags & STARTS_BLOCK) || !goes_on(last) ||
            last->address + last->size != instruction->address)
            vec_push(&graph->blocks,
                     (struct block){instruction, .rank = NO_BLOCK, .dominator = NO_BLOCK});
        vec_last(&graph->blocks)->last = last = instruction;
    }
}

/* The first block that ends after the address. */
static uint32_t block_from(const struct graph *graph, uint64_t address)
{
    const struct block *blocks = graph->blocks.items;

    return (uint32_t)search_first(i, graph->blocks.count,
                                  blocks[i].last->address + blocks[i].last->size > address);
}

static uint32_t block_at(const struct graph *graph, uint64_t address)
{
    uint32_t index = block_from(graph, address);

    return index < graph->blocks.count && graph->blocks.items[index].first->address == address
               ? index
               : NO_BLOCK;
}

static void connect(struct graph *graph, uint32_t from, uint64_t address, enum edge_kind kind)
{
    uint32_t to = block_at(graph, address);

    if (to == NO_BLOCK)
        return;

    struct block *target = &graph->blocks.items[to];
    if (target->predecessors.count && vec_last(&target->predecessors)->block == from &&
        vec_last(&target->predecessors)->kind == kind)
        return;
    vec_push(&graph->blocks.items[from].successors, (struct block_edge){to, kind});
    vec_push(&target->predecessors, (struct block_edge){from, kind});
}

/* A table ends where the next one starts, or its entries stop leading to code. */
static bool connect_table(struct graph *graph, const struct code_layout *layout, uint32_t from,
                          struct origin origin)
{
    struct eh_span table = layout_span(layout, origin.address);
    size_t before = graph->blocks.items[from].successors.count;

    for (size_t i = 0; origin.entry_size; i++) {
        uint64_t target = layout_table_entry(table, origin.entry_size, i);
        uint32_t block = block_at(graph, target);

        if (!layout_code_at(layout, target) ||
            (i && map_get(&layout->table_starts, table.address + i * origin.entry_size)))
            break;
        if (block != NO_BLOCK && (graph->blocks.items[block].first->flags & IS_INDIRECT_TARGET))
            connect(graph, from, target, EDGE_INDIRECT);
    }
    return graph->blocks.items[from].successors.count > before;
}

static void connect_blocks(struct graph *graph, const struct code_map *map,
                           const struct code_function *function)
{
    struct origin_search search = {.map = map, .function = function};

    for (uint32_t i = 0; i < graph->blocks.count; i++) {
        const struct instruction *last = graph->blocks.items[i].last;

        if (goes_on(last))
            connect(graph, i, last->address + last->size, EDGE_DIRECT);
        if (last->flow == FLOW_JUMP || last->flow == FLOW_BRANCH)
            connect(graph, i, last->target, EDGE_DIRECT);
        if ((last->flow != FLOW_TABLE_JUMP && last->flow != FLOW_EITHER_JUMP) ||
            connect_table(graph, map->layout, i, origin_of_jump(&search, last, ORIGIN_STEPS)))
            continue;
        vec_each (block, &graph->blocks)
            if (block->first->flags & IS_INDIRECT_TARGET)
                connect(graph, i, block->first->address, EDGE_INDIRECT);
    }
    vec_each (landing, &function->landings)
        for (uint32_t i = block_from(graph, landing->start);
             i < graph->blocks.count && graph->blocks.items[i].first->address < landing->end; i++)
            connect(graph, i, landing->pad, EDGE_EXCEPTION);
    origin_search_free(&search);
}

static void rank_blocks(struct graph *graph, uint32_t entry)
{
    struct visit {
        uint32_t block, edges_taken;
    };
    VEC(struct visit) path = {0};
    id_vec finished = {0};
    struct block *blocks = graph->blocks.items;

    blocks[entry].rank = 0;
    vec_push(&path, (struct visit){entry, 0});
    while (path.count) {
        struct visit *visit = vec_last(&path);

        if (visit->edges_taken == blocks[visit->block].successors.count) {
            vec_push(&finished, visit->block);
            path.count--;
            continue;
        }

        uint32_t next = blocks[visit->block].successors.items[visit->edges_taken++].block;
        if (blocks[next].rank == NO_BLOCK) {
            blocks[next].rank = 0;
            vec_push(&path, (struct visit){next, 0});
        }
    }
    for (size_t i = finished.count; i-- > 0;)
        blocks[finished.items[i]].rank = (uint32_t)vec_push(&graph->order, finished.items[i]);
    vec_free(&path);
    vec_free(&finished);
}

static uint32_t common_dominator(const struct block *blocks, uint32_t a, uint32_t b)
{
    while (a != b) {
        if (blocks[a].rank > blocks[b].rank)
            a = blocks[a].dominator;
        else
            b = blocks[b].dominator;
    }
    return a;
}

/* The iterative way of Cooper, Harvey and Kennedy. */
static void find_dominators(struct graph *graph, uint32_t entry)
{
    struct block *blocks = graph->blocks.items;

    blocks[entry].dominator = entry;
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        for (size_t rank = 1; rank < graph->order.count; rank++) {
            struct block *block = &blocks[graph->order.items[rank]];
            uint32_t found = NO_BLOCK;

            vec_each (edge, &block->predecessors)
                if (blocks[edge->block].dominator != NO_BLOCK)
                    found = found == NO_BLOCK ? edge->block
                                              : common_dominator(blocks, found, edge->block);
            has_changed |= found != block->dominator;
            block->dominator = found;
        }
    }
}

bool graph_dominates(const struct graph *graph, uint32_t above, uint32_t below)
{
    const struct block *blocks = graph->blocks.items;

    while (blocks[below].rank > blocks[above].rank)
        below = blocks[below].dominator;
    return below == above;
}

void graph_build(struct graph *graph, const struct code_map *map,
                 const struct code_function *function)
{
    *graph = (struct graph){0};
    find_blocks(graph, function);

    uint32_t entry = block_at(graph, function->entry);
    if (entry == NO_BLOCK)
        return;
    connect_blocks(graph, map, function);
    rank_blocks(graph, entry);
    find_dominators(graph, entry);
}

void graph_free(struct graph *graph)
{
    vec_each (block, &graph->blocks) {
        vec_free(&block->successors);
        vec_free(&block->predecessors);
    }
    vec_free(&graph->blocks);
    vec_free(&graph->order);
}
