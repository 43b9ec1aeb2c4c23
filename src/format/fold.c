#include "format/fold.h"

#include <math.h>

#include "base/hash.h"
#include "format/exchange_codec.h"
#include "format/reader.h"

/* As a tally, but with no division for each value. Squares from near the mean stay precise. */
struct sums {
    int64_t sum, min, max;
    double centre, squares;
};

struct fold_node {
    uint32_t parent, track, label;
    uint32_t last_child; /* the calls that were last begun inside these */
    uint32_t follower;   /* the calls that last came after these, in the same parent */
    uint8_t kind;        /* of its record; 0 for the root of a track, which has none */
    bool is_open, has_changed;
    uint64_t count, first_tick, last_tick;
    struct sums total, self;
    union {
        struct {
            uint64_t start, nested; /* of the open call */
            uint64_t cut, left_open, call_bytes, repeated;
            uint32_t call_stack, last_exchanges;
        };
        struct {
            uint64_t sent_bytes, received_bytes;
            uint32_t exchange_kind, peer;
        };
        struct {
            uint64_t bytes;
            uint32_t shape, origin;
        };
        uint64_t highest_level;
        struct {
            uint32_t stack, flags;
        };
        struct {
            double last, least, most;
        };
    };
};

struct held_amount {
    uint32_t label;
    int64_t total, nested;
    uint64_t level;
};

struct fold_lane {
    uint32_t root, innermost;
    uint64_t last_tick; /* samples aside: a begin may go back past them */
    uint64_t sample_tick;
    VEC(struct held_amount) amounts; /* for the track's next event */
};

/* `count` values came before this one. */
static inline void sums_add(struct sums *sums, uint64_t count, int64_t value)
{
    if (unlikely(!count))
        *sums = (struct sums){0, value, value, (double)value, 0};

    double distance = (double)value - sums->centre;
    sums->sum = amount_sum(sums->sum, value);
    sums->min = MIN(sums->min, value);
    sums->max = MAX(sums->max, value);
    sums->squares += distance * distance;
}

static void sums_merge(struct sums *sums, uint64_t count, const struct tally *more)
{
    if (!count)
        *sums = (struct sums){0, more->min, more->max, tally_mean(more), 0};

    double distance = tally_mean(more) - sums->centre;
    sums->sum = amount_sum(sums->sum, more->sum);
    sums->min = MIN(sums->min, more->min);
    sums->max = MAX(sums->max, more->max);
    sums->squares += more->spread + distance * distance * (double)more->count;
}

static void sums_centre_on_mean(struct sums *sums, uint64_t count)
{
    if (!count)
        return;

    double mean = (double)sums->sum / (double)count, shift = mean - sums->centre;
    sums->squares = fmax(sums->squares - shift * shift * (double)count, 0);
    sums->centre = mean;
}

static void put_sums(uint64_t *fields, struct sums sums, uint64_t count)
{
    sums_centre_on_mean(&sums, count);
    fields[TALLY_SUM] = signed_to_field(sums.sum);
    fields[TALLY_MIN] = signed_to_field(sums.min);
    fields[TALLY_MAX] = signed_to_field(sums.max);
    fields[TALLY_SPREAD] = value_to_field(sums.squares);
}

static uint32_t add_node(struct fold *fold, struct fold_node node)
{
    uint32_t id = (uint32_t)MAX(fold->nodes.count, 1);

    *vec_at(&fold->nodes, id) = node;
    return id;
}

/* `detail` tells apart the nodes of one kind, parent and label. */
static uint32_t find_node(struct fold *fold, enum record_kind kind, uint32_t parent, uint32_t label,
                          uint64_t detail, uint64_t tick)
{
    struct map *ids = kind == RECORD_FOLDED_EXCHANGES ? &fold->exchange_ids
                                                      : &fold->ids[kind - RECORD_FOLDED_CALLS];
    uint64_t key = map_pair(parent, label) + (detail ? hash_word(detail) : 0);
    uint32_t id = map_get(ids, key);

    if (unlikely(!id)) {
        id = add_node(fold, (struct fold_node){parent, fold->nodes.items[parent].track, label,
                                               .kind = (uint8_t)kind, .first_tick = tick});
        map_put(ids, key, id);
    }
    return id;
}

static inline struct fold_node *change_node(struct fold *fold, uint32_t id)
{
    struct fold_node *node = &fold->nodes.items[id];

    if (unlikely(!node->has_changed)) {
        node->has_changed = true;
        vec_push(&fold->changed, id);
    }
    return node;
}

static void count_one(struct fold_node *node, uint64_t first_tick, uint64_t last_tick)
{
    node->count++;
    node->first_tick = MIN(node->first_tick, first_tick);
    node->last_tick = MAX(node->last_tick, last_tick);
}

static void take_amounts(struct fold *fold, struct fold_lane *lane, uint32_t owner)
{
    vec_each (amount, &lane->amounts) {
        struct fold_node *node =
            change_node(fold, find_node(fold, RECORD_FOLDED_AMOUNTS, owner, amount->label, 0, 0));

        sums_add(&node->total, node->count, amount->total);
        sums_add(&node->self, node->count++, amount_difference(amount->total, amount->nested));
        node->highest_level = MAX(node->highest_level, amount->level);
    }
    lane->amounts.count = 0;
}

static uint32_t find_calls(struct fold *fold, const struct fold_lane *lane, uint32_t label,
                           uint32_t stack)
{
    uint32_t id =
        find_node(fold, RECORD_FOLDED_CALLS, lane->innermost, label, stack, lane->last_tick);

    fold->nodes.items[id].call_stack = stack;
    return id;
}

static inline __attribute__((always_inline)) void
begin_call(struct fold *fold, struct fold_lane *lane, uint32_t label, uint32_t stack)
{
    uint32_t last = fold->nodes.items[lane->innermost].last_child;
    uint32_t id = fold->nodes.items[last].follower;

    /* Loops repeat their calls in order, which saves most look-ups. */
    if (unlikely(!id || fold->nodes.items[id].label != label ||
                 fold->nodes.items[id].call_stack != stack)) {
        id = find_calls(fold, lane, label, stack);
        fold->nodes.items[last].follower = last ? id : 0;
    }
    fold->nodes.items[lane->innermost].last_child = id;

    struct fold_node *node = change_node(fold, id);
    node->is_open = true;
    node->start = lane->last_tick;
    node->nested = 0;
    lane->innermost = id;
    lane->amounts.count = 0;
}

static inline __attribute__((always_inline)) void close_call(struct fold_node *node, uint64_t tick,
                                                             uint64_t how)
{
    sums_add(&node->total, node->count, (int64_t)(tick - node->start));
    sums_add(&node->self, node->count++, (int64_t)(tick - node->start - node->nested));
    node->is_open = false;
    node->last_tick = tick;
    if (unlikely(how != REGION_CLOSED))
        ++*(how == REGION_LEFT_OPEN ? &node->left_open : &node->cut);
}

static inline __attribute__((always_inline)) void end_call(struct fold *fold,
                                                           struct fold_lane *lane, uint64_t how)
{
    uint32_t id = lane->innermost;
    struct fold_node *node = &fold->nodes.items[id];

    if (unlikely(id == lane->root)) {
        lane->amounts.count = 0;
        return;
    }
    close_call(node, lane->last_tick, how);
    fold->nodes.items[node->parent].nested += lane->last_tick - node->start;
    lane->innermost = node->parent;
    if (unlikely(lane->amounts.count))
        take_amounts(fold, lane, id);
}

static void add_repeat(struct fold *fold, const struct fold_lane *lane, const uint64_t *fields)
{
    struct tally durations = repeat_durations(fields);

    if (!durations.count)
        return;

    struct fold_node *node =
        change_node(fold, find_calls(fold, lane, (uint32_t)fields[REPEAT_LABEL],
                                     (uint32_t)fields[REPEAT_STACK]));
    struct fold_node *around = &fold->nodes.items[lane->innermost];
    sums_merge(&node->total, node->count, &durations);
    sums_merge(&node->self, node->count, &durations);
    node->count += durations.count;
    node->repeated += durations.count;
    node->first_tick = MIN(node->first_tick, lane->last_tick - fields[REPEAT_SPAN]);
    node->last_tick = lane->last_tick;
    around->nested = MIN(around->nested + (uint64_t)durations.sum, lane->last_tick - around->start);
}

static inline void add_exchange(struct fold *fold, const struct fold_lane *lane,
                                const struct exchange *exchange)
{
    if (unlikely(!exchange || lane->innermost == lane->root))
        return;

    uint32_t id = fold->nodes.items[lane->innermost].last_exchanges;
    struct fold_node *node = &fold->nodes.items[id];
    if (node->exchange_kind != exchange->kind || node->peer != exchange->peer)
        id = find_node(fold, RECORD_FOLDED_EXCHANGES, lane->innermost, 0,
                       map_pair(exchange->kind, exchange->peer), 0);
    node = change_node(fold, id);
    node->count++;
    node->exchange_kind = exchange->kind;
    node->peer = exchange->peer;
    node->sent_bytes += exchange->bytes;
    node->received_bytes += exchange->received_bytes;
    fold->nodes.items[lane->innermost].last_exchanges = id;
    fold->nodes.items[lane->innermost].call_bytes += exchange->bytes + exchange->received_bytes;
}

static uint32_t add_sample(struct fold *fold, const struct fold_lane *lane,
                           const struct event *event)
{
    /* An overflow's first fields are a sample's. */
    const uint64_t *fields = event->fields;
    uint32_t label = event->kind == EVENT_OVERFLOW ? (uint32_t)fields[OVERFLOW_LABEL] : 0;
    uint32_t stack = (uint32_t)fields[SAMPLE_STACK], flags = (uint32_t)fields[SAMPLE_FLAGS];
    uint32_t id = find_node(fold, RECORD_FOLDED_SAMPLES, label ? lane->root : lane->innermost,
                            label, map_pair(flags, stack), event->tick);
    struct fold_node *node = change_node(fold, id);

    node->stack = stack;
    node->flags = flags;
    sums_add(&node->total, node->count, (int64_t)fields[SAMPLE_WEIGHT_NS]);
    count_one(node, event->tick, event->tick);
    return id;
}

/* For an event whose first field is its label. */
static struct fold_node *node_by_label(struct fold *fold, const struct fold_lane *lane,
                                       enum record_kind kind, const struct event *event)
{
    return change_node(
        fold, find_node(fold, kind, lane->root, (uint32_t)event->fields[0], 0, event->tick));
}

static void add_slice(struct fold *fold, const struct fold_lane *lane, const struct event *event)
{
    uint32_t shape = (uint32_t)event->fields[SLICE_SHAPE];
    uint32_t origin = (uint32_t)event->fields[SLICE_ORIGIN];
    struct fold_node *node = change_node(fold, find_node(fold, RECORD_FOLDED_SLICES, lane->root,
                                                         (uint32_t)event->fields[SLICE_LABEL],
                                                         map_pair(shape, origin), event->tick));

    node->shape = shape;
    node->origin = origin;
    sums_add(&node->total, node->count, (int64_t)event->fields[SLICE_DURATION]);
    node->bytes += event->fields[SLICE_BYTES];
    count_one(node, event->tick, event->tick + event->fields[SLICE_DURATION]);
}

static void add_value(struct fold_node *node, const struct event *event)
{
    double value = value_of_field(event->fields[VALUE_BITS]);

    node->least = node->count ? fmin(node->least, value) : value;
    node->most = node->count ? fmax(node->most, value) : value;
    if (event->tick >= node->last_tick)
        node->last = value;
    count_one(node, event->tick, event->tick);
}

static void add_event(struct fold *fold, struct fold_lane *lane, const struct event *event)
{
    const uint64_t *fields = event->fields;

    if (event_is_of_sample(event->kind))
        lane->sample_tick = MAX(lane->sample_tick, event->tick);
    else if (event->kind != EVENT_SLICE)
        lane->last_tick = MAX(lane->last_tick, event->tick);
    switch (event->kind) {
    case EVENT_BEGIN:
        begin_call(fold, lane, (uint32_t)fields[BEGIN_LABEL], (uint32_t)fields[BEGIN_STACK]);
        fold->nodes.items[lane->innermost].call_bytes += fields[BEGIN_BYTES];
        break;
    case EVENT_END:
        end_call(fold, lane, fields[END_HOW]);
        break;
    case EVENT_REPEAT:
        add_repeat(fold, lane, fields);
        break;
    case EVENT_MARK:
        count_one(node_by_label(fold, lane, RECORD_FOLDED_MARKS, event), event->tick, event->tick);
        lane->amounts.count = 0;
        break;
    case EVENT_VALUE:
        add_value(node_by_label(fold, lane, RECORD_FOLDED_VALUES, event), event);
        break;
    case EVENT_SLICE:
        add_slice(fold, lane, event);
        break;
    case EVENT_SAMPLE:
        take_amounts(fold, lane, add_sample(fold, lane, event));
        break;
    case EVENT_OVERFLOW:
        add_sample(fold, lane, event);
        break;
    case EVENT_AMOUNT:
        vec_push(&lane->amounts, (struct held_amount){(uint32_t)fields[AMOUNT_LABEL],
                                                      signed_of_field(fields[AMOUNT_TOTAL]),
                                                      signed_of_field(fields[AMOUNT_NESTED]),
                                                      fields[AMOUNT_LEVEL]});
        break;
    default:
        break;
    }
}

static struct fold_lane *lane_of(struct fold *fold, uint32_t track)
{
    struct fold_lane *lane = vec_at(&fold->lanes, track);

    if (!lane->root)
        lane->root = lane->innermost = add_node(fold, (struct fold_node){.track = track});
    return lane;
}

/* Nearly all events are plain begins and ends. This takes a run of them, with less to decode. */
static void take_plain_regions(struct fold *fold, struct fold_lane *lane, struct cursor *events,
                               uint64_t *last_tick)
{
    struct cursor rest = *events;
    uint64_t tick = *last_tick;

    while (cursor_left(&rest) && (*rest.at == EVENT_END || *rest.at == (1 << 4 | EVENT_BEGIN))) {
        bool is_end = *rest.at++ == EVENT_END;

        tick += (uint64_t)signed_of_field(cursor_varint(&rest));
        lane->last_tick = MAX(lane->last_tick, tick);
        if (is_end)
            end_call(fold, lane, REGION_CLOSED);
        else
            begin_call(fold, lane, (uint32_t)cursor_varint(&rest), 0);
    }
    *events = rest;
    *last_tick = tick;
}

/* The same for a call from a site, with an exchange like the last in its slot. */
static bool take_plain_call(struct fold *fold, struct fold_lane *lane, struct cursor *events,
                            uint64_t *last_tick, struct exchange_slots *slots)
{
    struct cursor rest = *events;

    if (cursor_fixed(&rest, 1) != ((BEGIN_STACK + 1) << 4 | EVENT_BEGIN))
        return false;

    uint64_t begin = *last_tick + (uint64_t)signed_of_field(cursor_varint(&rest));
    uint32_t label = (uint32_t)cursor_varint(&rest);
    bool has_flow_or_bytes = cursor_fixed(&rest, 2);
    uint32_t stack = (uint32_t)cursor_varint(&rest);
    if (has_flow_or_bytes || cursor_fixed(&rest, 1) != (1 << 4 | EVENT_EXCHANGE))
        return false;
    *last_tick = begin + (uint64_t)signed_of_field(cursor_varint(&rest));

    const uint64_t fields[EXCHANGED_FIELDS] = {[EXCHANGED_SLOT] = cursor_varint(&rest)};
    lane->last_tick = MAX(lane->last_tick, begin);
    begin_call(fold, lane, label, stack);
    add_exchange(fold, lane, exchange_decode(slots, fields));
    *events = rest;
    return true;
}

void fold_events(struct fold *fold, struct cursor events)
{
    struct fold_lane *lane = lane_of(fold, 0);
    struct event event = {0};
    struct exchange_slots slots = {0};

    while (reader_next_event(&events, &event)) {
        if (event.kind == EVENT_TRACK)
            lane = lane_of(fold, (uint32_t)event.fields[SWITCH_TRACK]);
        else if (event.kind == EVENT_EXCHANGE)
            add_exchange(fold, lane, exchange_decode(&slots, event.fields));
        else
            add_event(fold, lane, &event);
        do
            take_plain_regions(fold, lane, &events, &event.tick);
        while (take_plain_call(fold, lane, &events, &event.tick, &slots));
    }
}

static void cut_call(const struct fold *fold, struct fold_node *node, uint64_t tick)
{
    const struct fold_node *child = &fold->nodes.items[node->last_child];

    tick = MAX(tick, fold->lanes.items[node->track].last_tick);
    tick = MAX(tick, fold->lanes.items[node->track].sample_tick);
    if (child->is_open)
        node->nested += tick - child->start;
    close_call(node, tick, REGION_CUT);
}

static void put_details(uint64_t *fields, const struct fold_node *node)
{
    if (node->kind != RECORD_FOLDED_MARKS && node->kind != RECORD_FOLDED_VALUES &&
        node->kind != RECORD_FOLDED_EXCHANGES)
        put_sums(&fields[FOLDED_TOTAL], node->total, node->count);
    switch (node->kind) {
    case RECORD_FOLDED_CALLS:
        put_sums(&fields[FOLDED_SELF], node->self, node->count);
        fields[CALLS_CUT] = node->cut;
        fields[CALLS_LEFT_OPEN] = node->left_open;
        fields[CALLS_BYTES] = node->call_bytes;
        fields[CALLS_STACK] = node->call_stack;
        fields[CALLS_REPEATED] = node->repeated;
        break;
    case RECORD_FOLDED_EXCHANGES:
        fields[EXCHANGES_KIND] = node->exchange_kind;
        fields[EXCHANGES_PEER] = (uint32_t)(node->peer + 1);
        fields[EXCHANGES_BYTES] = node->sent_bytes;
        fields[EXCHANGES_RECEIVED_BYTES] = node->received_bytes;
        break;
    case RECORD_FOLDED_SLICES:
        fields[SLICES_BYTES] = node->bytes;
        fields[SLICES_SHAPE] = node->shape;
        fields[SLICES_ORIGIN] = node->origin;
        break;
    case RECORD_FOLDED_SAMPLES:
        fields[SAMPLES_STACK] = node->stack;
        fields[SAMPLES_FLAGS] = node->flags;
        break;
    case RECORD_FOLDED_VALUES:
        fields[VALUES_LAST] = value_to_field(node->last);
        fields[VALUES_LEAST] = value_to_field(node->least);
        fields[VALUES_MOST] = value_to_field(node->most);
        break;
    case RECORD_FOLDED_AMOUNTS:
        put_sums(&fields[FOLDED_SELF], node->self, node->count);
        fields[AMOUNTS_HIGHEST_LEVEL] = node->highest_level;
        break;
    default:
        break;
    }
}

struct record fold_record(const struct fold *fold, uint32_t id, uint64_t tick)
{
    struct fold_node node = fold->nodes.items[id];

    if (node.is_open)
        cut_call(fold, &node, tick);

    struct record record = {
        node.kind,
        .fields = {[FOLDED_ID] = id,
                   [FOLDED_PARENT] = fold->nodes.items[node.parent].kind ? node.parent : 0,
                   [FOLDED_TRACK] = node.track,
                   [FOLDED_LABEL] = node.label,
                   [FOLDED_FIRST_TICK] = node.first_tick,
                   [FOLDED_LAST_TICK] = node.last_tick,
                   [FOLDED_COUNT] = node.count}};
    put_details(record.fields, &node);
    return record;
}

void fold_forget_changes(struct fold *fold)
{
    size_t kept = 0;

    vec_each (id, &fold->changed) {
        struct fold_node *node = &fold->nodes.items[*id];

        /* The first call, which was the centre, is often far slower than the rest. */
        sums_centre_on_mean(&node->total, node->count);
        sums_centre_on_mean(&node->self, node->count);
        node->has_changed = node->is_open;
        if (node->is_open)
            fold->changed.items[kept++] = *id;
    }
    fold->changed.count = kept;
}

void fold_free(struct fold *fold)
{
    vec_each (lane, &fold->lanes)
        vec_free(&lane->amounts);
    for (size_t i = 0; i < ARRAY_SIZE(fold->ids); i++)
        map_free(&fold->ids[i]);
    map_free(&fold->exchange_ids);
    vec_free(&fold->nodes);
    vec_free(&fold->lanes);
    vec_free(&fold->changed);
}
