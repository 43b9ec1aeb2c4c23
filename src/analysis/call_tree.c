#include "analysis/call_tree.h"

#include "base/hash.h"

uint32_t call_tree_add(struct call_tree *tree, uint32_t parent, uint32_t thread, const char *name,
                       uint64_t time)
{
    uint32_t depth = vec_at(&tree->nodes, parent)->depth + (parent != 0);

    return (uint32_t)vec_push(&tree->nodes,
                              (struct call_node){name, parent, thread, depth, .first_time = time});
}

uint32_t call_tree_child(struct call_tree *tree, uint32_t parent, uint32_t thread, const char *name,
                         uint64_t time)
{
    uint64_t key = hash_word((uintptr_t)name) + map_pair(thread, parent);
    uint32_t id = map_get(&tree->ids, key);

    if (unlikely(!id)) {
        id = call_tree_add(tree, parent, thread, name, time);
        map_put(&tree->ids, key, id);
    }

    /* Threads that share a node do not come in order of time. */
    struct call_node *node = &tree->nodes.items[id];
    node->first_time = MIN(node->first_time, time);
    return id;
}

const struct call_totals *call_node_find(const struct call_node *node, uint32_t label)
{
    vec_each (amount, &node->amounts)
        if (amount->label == label)
            return &amount->totals;
    return NULL;
}

struct call_totals *call_node_amount(struct call_node *node, uint32_t label)
{
    vec_each (amount, &node->amounts)
        if (amount->label == label)
            return &amount->totals;
    vec_push(&node->amounts, (struct call_amount){.label = label});
    return &vec_last(&node->amounts)->totals;
}

void call_tree_merge(struct call_tree *tree, const struct call_tree *more, bool keeps_calls)
{
    uint32_t *ids = must_calloc(more->nodes.count + 1, sizeof(*ids));

    for (size_t at = 1; at < more->nodes.count; at++) {
        const struct call_node *from = &more->nodes.items[at];

        ids[at] = (keeps_calls && at > 1 ? call_tree_add : call_tree_child)(
            tree, ids[from->parent], from->thread, from->name, from->first_time);

        struct call_node *node = &tree->nodes.items[ids[at]];
        call_totals_merge(&node->time, &from->time);
        vec_each (amount, &from->amounts)
            call_totals_merge(call_node_amount(node, amount->label), &amount->totals);
    }
    free(ids);
}

static int compare_siblings(const void *left, const void *right, void *nodes)
{
    const struct call_node *a = (struct call_node *)nodes + *(const uint32_t *)left;
    const struct call_node *b = (struct call_node *)nodes + *(const uint32_t *)right;

    if (a->thread != b->thread)
        return COMPARE(a->thread, b->thread);
    return a->first_time != b->first_time ? COMPARE(a->first_time, b->first_time) : COMPARE(a, b);
}

void call_tree_order(struct call_tree *tree)
{
    struct call_node *nodes = tree->nodes.items;
    id_vec *rows = &tree->rows;

    for (uint32_t id = 1; id < tree->nodes.count; id++)
        vec_push(rows, id);
    if (!rows->count)
        return;
    qsort_r(rows->items, rows->count, sizeof(*rows->items), compare_siblings, nodes);
    while (rows->count) {
        uint32_t id = rows->items[--rows->count];

        nodes[id].next_sibling = nodes[nodes[id].parent].first_child;
        nodes[nodes[id].parent].first_child = id;
    }
    for (uint32_t at = nodes[0].first_child; at;) {
        vec_push(rows, at);
        if (nodes[at].first_child) {
            at = nodes[at].first_child;
            continue;
        }
        while (at && !nodes[at].next_sibling)
            at = nodes[at].parent;
        at = nodes[at].next_sibling;
    }
}

void call_tree_free(struct call_tree *tree)
{
    vec_each (node, &tree->nodes)
        vec_free(&node->amounts);
    vec_free(&tree->nodes);
    map_free(&tree->ids);
    vec_free(&tree->rows);
}
