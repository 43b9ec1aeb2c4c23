#include "analysis/call_traffic.h"

#include "base/hash.h"

/* What rocprof-sys calls the peer; NULL for a kind that moves nothing between ranks. */
static const char *role_of(uint32_t kind)
{
    static const char *const roles[EXCHANGE_KIND_COUNT] = {
        [EXCHANGE_SEND] = "dst",    [EXCHANGE_PUT] = "dst",         [EXCHANGE_GET] = "src",
        [EXCHANGE_RECEIVE] = "src", [EXCHANGE_COLLECTIVE] = "root",
    };

    return exchange_kind_is_known(kind) ? roles[kind] : NULL;
}

static void add_to_row(struct call_node *node, const struct folded_exchange *exchanges,
                       bool is_self)
{
    int64_t bytes = (int64_t)(exchanges->bytes + exchanges->received_bytes);

    call_totals_merge(&node->time,
                      &(struct call_totals){{.count = exchanges->count, .sum = bytes},
                                            {.count = exchanges->count, .sum = is_self ? bytes : 0},
                                            .total = bytes});
}

static uint32_t row_of_peer(const struct traffic_rows *rows, uint32_t parent,
                            const struct folded_exchange *exchanges)
{
    uint64_t key =
        hash_word(map_pair(rows->process, parent)) + map_pair(exchanges->kind, exchanges->peer);
    uint32_t id = map_get(rows->known, key);

    if (!id) {
        char *name = must_format("%s/%s=%u", rows->tree->nodes.items[parent].name,
                                 role_of(exchanges->kind), exchanges->peer);

        id = call_tree_child(rows->tree, parent, rows->thread, run_keep_text(rows->run, name),
                             rows->time);
        map_put(rows->known, key, id);
        free(name);
    }
    return id;
}

void call_traffic_add(const struct traffic_rows *rows, const struct folded_exchange *exchanges)
{
    if (!role_of(exchanges->kind) || !(exchanges->bytes + exchanges->received_bytes))
        return;

    bool has_peer = rows->has_peers && exchanges->peer != EXCHANGE_NO_PEER;
    uint32_t id = call_tree_child(rows->tree, 0, rows->thread,
                                  rows->run->labels.items[rows->label].name, rows->time);

    add_to_row(&rows->tree->nodes.items[id], exchanges, !has_peer);
    if (!has_peer)
        return;
    id = row_of_peer(rows, id, exchanges);
    add_to_row(&rows->tree->nodes.items[id], exchanges, true);
}
