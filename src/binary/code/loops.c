#include "binary/code/loops.h"

#include "binary/code/graph.h"

/* `headers` has, for each block, the header of its loop plus one. Empty if `header` is none. */
static id_vec find_body(const struct graph *graph, uint32_t header, uint32_t *headers)
{
    const struct block *blocks = graph->blocks.items;
    id_vec body = {0};

    vec_each (edge, &blocks[header].predecessors) {
        if (blocks[edge->block].rank == NO_BLOCK || !graph_dominates(graph, header, edge->block))
            continue;
        if (!body.count) {
            headers[header] = header + 1;
            vec_push(&body, header);
        }
        if (!headers[edge->block]) {
            headers[edge->block] = header + 1;
            vec_push(&body, edge->block);
        }
    }
    for (size_t i = 1; i < body.count; i++) {
        vec_each (edge, &blocks[body.items[i]].predecessors) {
            if (!headers[edge->block] && blocks[edge->block].rank != NO_BLOCK) {
                headers[edge->block] = header + 1;
                vec_push(&body, edge->block);
            }
        }
    }
    return body;
}

static void add_entries(struct code_loop *loop, const struct graph *graph, uint32_t header,
                        const uint32_t *headers)
{
    vec_each (edge, &graph->blocks.items[header].predecessors) {
        const struct block *from = &graph->blocks.items[edge->block];

        if (headers[edge->block] == header + 1 || from->rank == NO_BLOCK)
            continue;
        if (edge->kind == EDGE_DIRECT)
            vec_push(&loop->entries, (struct code_edge){from->last->address, loop->header});
        else
            loop->obstacle = edge->kind == EDGE_INDIRECT ? "an indirect jump enters it"
                                                         : "an exception enters it";
    }
}

static void add_exits(struct code_loop *loop, const struct graph *graph, uint32_t inside,
                      const uint32_t *headers)
{
    const struct block *block = &graph->blocks.items[inside];

    if (block->last->flow == FLOW_TAIL_BRANCH)
        vec_push(&loop->exits, (struct code_edge){block->last->address, block->last->target});
    vec_each (edge, &block->successors) {
        uint64_t to = graph->blocks.items[edge->block].first->address;

        if (headers[edge->block] == headers[inside])
            continue;
        if (edge->kind == EDGE_DIRECT)
            vec_push(&loop->exits, (struct code_edge){block->last->address, to});
        else if (edge->kind == EDGE_INDIRECT)
            loop->obstacle = "an indirect jump leaves it";
    }
}

static int compare_loops(const void *left, const void *right)
{
    return COMPARE(((const struct code_loop *)left)->header,
                   ((const struct code_loop *)right)->header);
}

code_loops code_loops_find(const struct code_map *map, const struct code_function *function)
{
    code_loops loops = {0};
    struct graph graph;

    graph_build(&graph, map, function);

    uint32_t *headers = must_calloc(graph.blocks.count + 1, sizeof(*headers));
    /* An outer loop's header has a lower rank than all its body, so it comes first. */
    vec_each (header, &graph.order) {
        id_vec body = headers[*header] ? (id_vec){0} : find_body(&graph, *header, headers);
        uint64_t address = graph.blocks.items[*header].first->address;
        struct code_loop loop = {address, address, address, .obstacle = function->obstacle};

        if (!body.count)
            continue;
        add_entries(&loop, &graph, *header, headers);
        vec_each (inside, &body) {
            loop.first = MIN(loop.first, graph.blocks.items[*inside].first->address);
            loop.last = MAX(loop.last, graph.blocks.items[*inside].last->address);
            add_exits(&loop, &graph, *inside, headers);
        }
        vec_push(&loops, loop);
        vec_free(&body);
    }
    vec_sort(&loops, compare_loops);
    free(headers);
    graph_free(&graph);
    return loops;
}

void code_loops_free(code_loops *loops)
{
    vec_each (loop, loops) {
        vec_free(&loop->entries);
        vec_free(&loop->exits);
    }
    vec_free(loops);
}
