#include "analysis/replay_folded.h"

#include <math.h>

/* The latest record with one id. Links are indexes, and node 0 is the root of all tracks. */
struct node {
    enum record_kind kind;
    uint32_t parent, first_child, next_sibling;
    uint32_t played_id; /* 0 if it is not calls, or not selected */
    uint64_t fields[RECORDING_MAX_FIELDS];
};

struct player {
    struct run *run;
    struct part *part;
    const struct selection *selection;
    const struct sieve *sieve;
    const struct visitor *visitor;
    void *context;
    VEC(struct node) nodes;
    struct map indexes; /* by id */
    uint32_t *open_by_label;
    folded_amount_vec amounts;
    folded_exchange_vec exchanges;
    uint32_t last_id;
};

static void load_nodes(struct player *player)
{
    struct cursor payload;
    struct record record;

    vec_push(&player->nodes, (struct node){0});
    reader_rewind(&player->part->reader);
    while (reader_next_block(&player->part->reader, BLOCK_FOLDED, &payload)) {
        while (reader_next_record(&payload, &record)) {
            uint64_t id = record.fields[FOLDED_ID];
            uint32_t index = map_get(&player->indexes, id);

            if (!id || !record.fields[FOLDED_COUNT] || player->part->ns_per_tick <= 0)
                continue;
            if (!index)
                map_put(&player->indexes, id, index = (uint32_t)player->nodes.count);

            struct node *node = vec_at(&player->nodes, index);
            node->kind = record.kind;
            memcpy(node->fields, record.fields, sizeof(node->fields));
        }
    }
}

static bool can_hold(const struct node *parent, const struct node *child)
{
    if (parent->fields[FOLDED_ID] >= child->fields[FOLDED_ID] ||
        parent->fields[FOLDED_TRACK] != child->fields[FOLDED_TRACK])
        return false;
    if (child->kind == RECORD_FOLDED_AMOUNTS && parent->kind == RECORD_FOLDED_SAMPLES)
        return true;
    return parent->kind == RECORD_FOLDED_CALLS &&
           (child->kind == RECORD_FOLDED_CALLS || child->kind == RECORD_FOLDED_SAMPLES ||
            child->kind == RECORD_FOLDED_AMOUNTS || child->kind == RECORD_FOLDED_EXCHANGES);
}

/* Calls whose parent was lost become outermost. */
static void link_nodes(struct player *player)
{
    struct node *nodes = player->nodes.items;

    for (uint32_t index = (uint32_t)player->nodes.count; --index;) {
        struct node *node = &nodes[index];
        uint32_t parent = map_get(&player->indexes, node->fields[FOLDED_PARENT]);

        node->parent = can_hold(&nodes[parent], node) ? parent : 0;
        node->next_sibling = nodes[node->parent].first_child;
        nodes[node->parent].first_child = index;
    }
}

static struct tally tally_at(const struct node *node, size_t first_field)
{
    const uint64_t *fields = &node->fields[first_field];
    double spread = value_of_field(fields[TALLY_SPREAD]);

    return (struct tally){node->fields[FOLDED_COUNT], signed_of_field(fields[TALLY_SUM]),
                          signed_of_field(fields[TALLY_MIN]), signed_of_field(fields[TALLY_MAX]),
                          spread > 0 && spread < 0x1p200 ? spread : 0};
}

static int64_t ns_of_ticks(int64_t ticks, double ns_per_tick)
{
    return llround(fmin((double)MAX(ticks, 0) * ns_per_tick, 0x1p62));
}

struct tally replay_durations(const struct part *part, struct tally ticks)
{
    double scale = part->ns_per_tick;

    return (struct tally){ticks.count, ns_of_ticks(ticks.sum, scale), ns_of_ticks(ticks.min, scale),
                          ns_of_ticks(ticks.max, scale), ticks.spread * scale * scale};
}

static struct tally durations_at(const struct player *player, const struct node *node,
                                 size_t first_field)
{
    return replay_durations(player->part, tally_at(node, first_field));
}

static uint32_t label_of(const struct player *player, const struct node *node)
{
    return part_lookup(&player->part->labels, node->fields[FOLDED_LABEL]);
}

static uint64_t time_at(const struct player *player, const struct node *node, size_t field)
{
    return part_time(player->part, node->fields[field]);
}

/* They last until the next call. */
static folded_amount_vec amounts_of(struct player *player, const struct node *owner)
{
    player->amounts.count = 0;
    for (uint32_t at = owner->first_child; at; at = player->nodes.items[at].next_sibling) {
        const struct node *node = &player->nodes.items[at];

        if (node->kind == RECORD_FOLDED_AMOUNTS)
            vec_push(&player->amounts,
                     (struct folded_amount){label_of(player, node), tally_at(node, FOLDED_TOTAL),
                                            tally_at(node, FOLDED_SELF),
                                            node->fields[AMOUNTS_HIGHEST_LEVEL]});
    }
    return player->amounts;
}

/* They last until the next call. */
static folded_exchange_vec exchanges_of(struct player *player, const struct node *owner)
{
    player->exchanges.count = 0;
    for (uint32_t at = owner->first_child; at; at = player->nodes.items[at].next_sibling) {
        const uint64_t *fields = player->nodes.items[at].fields;

        if (player->nodes.items[at].kind == RECORD_FOLDED_EXCHANGES &&
            exchange_kind_is_known(fields[EXCHANGES_KIND]))
            vec_push(&player->exchanges,
                     (struct folded_exchange){(uint32_t)fields[EXCHANGES_KIND],
                                              (uint32_t)(fields[EXCHANGES_PEER] - 1),
                                              fields[FOLDED_COUNT], fields[EXCHANGES_BYTES],
                                              fields[EXCHANGES_RECEIVED_BYTES]});
    }
    return player->exchanges;
}

static void play_calls(struct player *player, struct node *node, uint32_t track)
{
    bool is_slice = node->kind == RECORD_FOLDED_SLICES;
    struct folded_calls calls = {
        .id = ++player->last_id,
        .parent = player->nodes.items[node->parent].played_id,
        .track = track,
        .label = label_of(player, node),
        .first_time = time_at(player, node, FOLDED_FIRST_TICK),
        .last_time = time_at(player, node, FOLDED_LAST_TICK),
        .total = durations_at(player, node, FOLDED_TOTAL),
        .self = durations_at(player, node, is_slice ? FOLDED_TOTAL : FOLDED_SELF),
        .is_slice = is_slice,
        .amounts = amounts_of(player, node),
    };

    if (is_slice) {
        calls.bytes = node->fields[SLICES_BYTES];
        calls.shape = part_lookup(&player->part->shapes, node->fields[SLICES_SHAPE]);
        calls.origin = part_lookup(&player->part->origins, node->fields[SLICES_ORIGIN]);
    } else {
        calls.bytes = node->fields[CALLS_BYTES];
        calls.stack = part_lookup(&player->part->stacks, node->fields[CALLS_STACK]);
        calls.exchanges = exchanges_of(player, node);
        calls.cut = node->fields[CALLS_CUT];
        calls.left_open = node->fields[CALLS_LEFT_OPEN];
        calls.is_recursive = player->open_by_label[calls.label]++ > 0;
        node->played_id = calls.id;
    }
    if (player->visitor->folded_calls)
        player->visitor->folded_calls(player->context, &calls);
}

static void play_samples(struct player *player, const struct node *node, uint32_t track)
{
    struct folded_samples samples = {
        .track = track,
        .stack = part_lookup(&player->part->stacks, node->fields[SAMPLES_STACK]),
        .flags = (uint32_t)node->fields[SAMPLES_FLAGS],
        .label = label_of(player, node),
        .first_time = time_at(player, node, FOLDED_FIRST_TICK),
        .last_time = time_at(player, node, FOLDED_LAST_TICK),
        .weights = tally_at(node, FOLDED_TOTAL),
        .parent = player->nodes.items[node->parent].played_id,
        .amounts = amounts_of(player, node),
    };

    /* The overflows of a counter whose name was lost must not pass for time. */
    if (player->visitor->folded_samples && (samples.label || !node->fields[FOLDED_LABEL]))
        player->visitor->folded_samples(player->context, &samples);
}

static void play_instants(struct player *player, const struct node *node, uint32_t track)
{
    const uint64_t *fields = node->fields;
    struct folded_instants instants = {
        .track = track,
        .label = label_of(player, node),
        .is_mark = node->kind == RECORD_FOLDED_MARKS,
        .count = fields[FOLDED_COUNT],
        .last_time = time_at(player, node, FOLDED_LAST_TICK),
        .first_time = time_at(player, node, FOLDED_FIRST_TICK),
        .last = value_of_field(fields[VALUES_LAST]),
        .least = value_of_field(fields[VALUES_LEAST]),
        .most = value_of_field(fields[VALUES_MOST]),
    };

    if (player->run->labels.items[instants.label].category == CATEGORY_COVERAGE) {
        if (instants.is_mark && player->visitor->passes)
            player->visitor->passes(player->context, instants.label, instants.count);
    } else if (player->visitor->folded_instants) {
        player->visitor->folded_instants(player->context, &instants);
    }
}

static bool passes_sieve(const struct player *player, const struct node *node)
{
    const struct sieve *sieve = player->sieve;

    if (node->kind == RECORD_FOLDED_SLICES)
        return sieve_has_origin(sieve,
                                part_lookup(&player->part->origins, node->fields[SLICES_ORIGIN]));
    return !sieve->labels || player->nodes.items[node->parent].played_id ||
           (node->kind == RECORD_FOLDED_CALLS && sieve_has_label(sieve, label_of(player, node)));
}

static void play_node(struct player *player, struct node *node)
{
    struct run *run = player->run;

    if (node->kind < RECORD_FOLDED_CALLS || node->kind > RECORD_FOLDED_VALUES)
        return;

    uint32_t track = run_track_of(run, player->part, node->fields[FOLDED_TRACK]);
    if (!selection_has_track(player->selection, run, &run->tracks.items[track]) ||
        !passes_sieve(player, node))
        return;
    if (node->kind == RECORD_FOLDED_CALLS || node->kind == RECORD_FOLDED_SLICES)
        play_calls(player, node, track);
    else if (node->kind == RECORD_FOLDED_SAMPLES)
        play_samples(player, node, track);
    else
        play_instants(player, node, track);
}

/* Depth first, and with no recursion: regions may nest a million deep. */
static void play_nodes(struct player *player)
{
    struct node *nodes = player->nodes.items;

    for (uint32_t at = nodes[0].first_child; at;) {
        play_node(player, &nodes[at]);

        uint32_t next = nodes[at].first_child;
        for (; !next && at; at = nodes[at].parent) {
            if (nodes[at].played_id)
                player->open_by_label[label_of(player, &nodes[at])]--;
            next = nodes[at].next_sibling;
        }
        at = next;
    }
}

static uint64_t count_events(const struct player *player)
{
    uint64_t count = 0;

    vec_each (node, &player->nodes) {
        if (node->kind == RECORD_FOLDED_CALLS)
            count += 2 * (node->fields[FOLDED_COUNT] - node->fields[CALLS_REPEATED]);
        else if (node->kind > RECORD_FOLDED_CALLS && node->kind <= RECORD_FOLDED_VALUES)
            count += node->fields[FOLDED_COUNT];
    }
    return count;
}

void replay_folded(struct run *run, struct part *part, const struct selection *selection,
                   const struct sieve *sieve, const struct visitor *visitor, void *context,
                   uint32_t *last_id)
{
    struct player player = {run,
                            part,
                            selection,
                            sieve,
                            visitor,
                            context,
                            .open_by_label = must_calloc(run->labels.count, sizeof(uint32_t)),
                            .last_id = *last_id};
    uint64_t emitted = part->totals.fields[TOTALS_EVENTS];

    load_nodes(&player);
    link_nodes(&player);
    play_nodes(&player);
    part->events_missing = emitted - MIN(count_events(&player), emitted);
    *last_id = player.last_id;
    vec_free(&player.nodes);
    vec_free(&player.amounts);
    vec_free(&player.exchanges);
    map_free(&player.indexes);
    free(player.open_by_label);
}
