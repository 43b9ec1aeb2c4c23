/* Causes and effects are joined by key: they are split on disk until a heap fits in memory. */
#include "analysis/passages.h"

#include "analysis/replay.h"
#include "analysis/spill.h"
#include "analysis/team.h"
#include "base/hash.h"
#include "base/text.h"

#define ENDS_IN_MEMORY ((uint64_t)1 << 18)
#define SPLIT_BITS 5
#define MOST_SPLITS 6
/* Two clocks differ by at most about twice CLOCK_MOST_DRIFT, and this leaves room to spare. */
#define STEEPEST_SLOPE_INVERSE 256

/* The start of a call that causes something, or the end of one that needs it. */
struct end {
    uint64_t key;
    int64_t time;
    uint32_t part, rank : 31, is_effect : 1;
};

struct pair {
    passage_vec passages;
    size_t thin_at;
};

struct search {
    const struct run *run;
    struct map part_links; /* by rank */
    struct spill ends;
    VEC(struct pair) pairs;
    struct map pair_links;
    int error;
};

static void add_end(struct search *search, const struct region *region, uint64_t key,
                    bool is_effect)
{
    const struct run *run = search->run;
    const struct run_process *process =
        &run->processes.items[run->tracks.items[region->track].process];

    if (!is_effect || region->how != REGION_CUT)
        spill_push(&search->ends,
                   &(struct end){key, (int64_t)(is_effect ? region->end : region->start),
                                 process->part, (uint32_t)process->rank & INT32_MAX, is_effect});
}

static uint64_t key_of(const struct exchange *exchange, uint64_t ranks)
{
    const uint64_t words[] = {exchange->group, exchange->order, (uint64_t)exchange->tag, ranks};

    return hash_bytes(words, sizeof(words), 0);
}

/* A rank need not wait for one from which it gets no bytes, as it may with counts by rank. */
static bool waits_for_all(const char *name, const struct exchange *exchange)
{
    if (strcasestr(name, "barrier"))
        return true;
    return exchange->bytes && exchange->received_bytes && !strcasestr(name, "allv") &&
           !strcasestr(name, "allw") && !strcasestr(name, "gatherv") &&
           !strcasestr(name, "reduce_scatter");
}

static void add_collective(struct search *search, const struct region *region, uint32_t rank,
                           const struct exchange *exchange)
{
    uint64_t key = key_of(exchange, UINT64_MAX);
    bool is_root = rank == exchange->peer;

    if (exchange->tag == COLLECTIVE_FROM_ROOT && (is_root || exchange->received_bytes)) {
        add_end(search, region, key, !is_root);
    } else if (exchange->tag == COLLECTIVE_TO_ROOT && (is_root || exchange->bytes)) {
        add_end(search, region, key, is_root);
    } else if (exchange->tag == COLLECTIVE_ALL_TO_ALL &&
               waits_for_all(search->run->labels.items[region->label].name, exchange)) {
        add_end(search, region, key, false);
        add_end(search, region, key, true);
    }
}

static void take_region(struct search *search, const struct region *region, bool has_ended)
{
    const struct run *run = search->run;

    if (!region->extras)
        return;

    const struct run_process *process =
        &run->processes.items[run->tracks.items[region->track].process];
    uint32_t rank = (uint32_t)process->rank;

    if (process->rank < 0)
        return;
    vec_each (exchange, &region->extras->exchanges) {
        uint32_t link = map_get(&search->part_links, exchange->peer);
        bool is_remote = link && link - 1 != process->part;

        if (exchange->kind == EXCHANGE_SEND && is_remote)
            add_end(search, region, key_of(exchange, map_pair(rank, exchange->peer)), false);
        else if (exchange->kind == EXCHANGE_RECEIVE && is_remote && has_ended)
            add_end(search, region, key_of(exchange, map_pair(exchange->peer, rank)), true);
        else if (exchange->kind == EXCHANGE_COLLECTIVE && has_ended)
            add_collective(search, region, rank, exchange);
    }
}

static void on_end(void *context, const struct region *region)
{
    take_region(context, region, true);
}

static void on_early_exchanges(void *context, const struct region *region)
{
    take_region(context, region, false);
}

static int compare_passages(const void *left, const void *right)
{
    const struct passage *a = left, *b = right;

    if (a->from != b->from || a->to != b->to)
        return COMPARE(map_pair(a->from, a->to), map_pair(b->from, b->to));
    return a->sent != b->sent ? COMPARE(a->sent, b->sent) : COMPARE(a->received, b->received);
}

static bool lies_below(const struct passage *left, const struct passage *middle,
                       const struct passage *right)
{
    return (__int128)(middle->received - left->received) * (right->sent - left->sent) <
           (__int128)(right->received - left->received) * (middle->sent - left->sent);
}

/* Whether `slow` took so much longer than `quick` that no drift explains it. */
static bool is_surely_slower(const struct passage *slow, const struct passage *quick)
{
    __int128 longer = (__int128)(slow->received - slow->sent) - (quick->received - quick->sent);

    return longer * STEEPEST_SLOPE_INVERSE >= llabs(slow->sent - quick->sent);
}

/* Keeps the lower convex hull, in whole numbers, so the order of arrival does not matter. */
static void thin_out(struct pair *pair)
{
    struct passage *hull = pair->passages.items;
    size_t first = 0, count = 0;

    vec_sort(&pair->passages, compare_passages);
    vec_each (next, &pair->passages) {
        if (count && hull[count - 1].sent == next->sent)
            continue;
        while (count > 1 && !lies_below(&hull[count - 2], &hull[count - 1], next))
            count--;
        hull[count++] = *next;
    }
    while (count > 1 && is_surely_slower(&hull[count - 1], &hull[count - 2]))
        count--;
    while (first + 1 < count && is_surely_slower(&hull[first], &hull[first + 1]))
        first++;
    pair->passages.count = count - first;
    if (first)
        memmove(hull, hull + first, pair->passages.count * sizeof(*hull));
    pair->thin_at = 2 * pair->passages.count + 8;
}

static void add_passage(struct search *search, struct passage passage)
{
    uint64_t key = map_pair(passage.from, passage.to);
    uint32_t link = map_get(&search->pair_links, key);

    if (!link)
        map_put(&search->pair_links, key,
                link = 1 + (uint32_t)vec_push(&search->pairs, (struct pair){0}));

    struct pair *pair = &search->pairs.items[link - 1];
    if (vec_push(&pair->passages, passage) >= pair->thin_at)
        thin_out(pair);
}

static void relate(struct search *search, const struct end *cause, const struct end *effect)
{
    if (cause && effect && cause->part != effect->part)
        add_passage(search, (struct passage){cause->part, effect->part, cause->time, effect->time});
}

/* Finds the last cause and the first effect of the part at `at`, and gives the next part's ends. */
static const struct end *tightest_of_part(const struct end *at, const struct end *stop,
                                          const struct end **cause, const struct end **effect)
{
    *cause = *effect = NULL;
    for (uint32_t part = at->part; at < stop && at->part == part; at++) {
        if (at->is_effect && (!*effect || at->time < (*effect)->time))
            *effect = at;
        if (!at->is_effect && (!*cause || at->time > (*cause)->time))
            *cause = at;
    }
    return at;
}

/* Parts are related to the lowest only, since all pairs of a collective would be too many. */
static void join_key(struct search *search, const struct end *ends, const struct end *stop)
{
    const struct end *lowest_cause = NULL, *lowest_effect = NULL, *cause, *effect;

    /* A key that a rank has twice is of two programs that ran in turn. */
    for (const struct end *at = ends + 1; at < stop; at++)
        if (at->rank == at[-1].rank && at->is_effect == at[-1].is_effect)
            return;
    for (const struct end *at = ends; at < stop && !(lowest_cause && lowest_effect);) {
        at = tightest_of_part(at, stop, &cause, &effect);
        lowest_cause = lowest_cause ? lowest_cause : cause;
        lowest_effect = lowest_effect ? lowest_effect : effect;
    }
    for (const struct end *at = ends; at < stop;) {
        at = tightest_of_part(at, stop, &cause, &effect);
        relate(search, lowest_cause, effect);
        if (cause != lowest_cause)
            relate(search, cause, lowest_effect);
    }
}

static int compare_ends(const void *left, const void *right)
{
    const struct end *a = left, *b = right;

    if (a->key != b->key)
        return COMPARE(a->key, b->key);
    return COMPARE(map_pair(a->part, 2U * a->rank + a->is_effect),
                   map_pair(b->part, 2U * b->rank + b->is_effect));
}

static uint32_t member_for(const void *end, __attribute__((unused)) void *context)
{
    return (uint32_t)(((const struct end *)end)->key >> 32) % team_size();
}

static void join_in_memory(struct search *search, struct spill *heap)
{
    VEC(struct end) ends = {0};

    for (uint64_t i = 0; i < heap->count; i++)
        vec_push(&ends, *(const struct end *)spill_read(heap, i));
    team_route(&ends, member_for, NULL);
    vec_sort(&ends, compare_ends);
    for (size_t first = 0, next = 0; first < ends.count; first = next) {
        while (next < ends.count && ends.items[next].key == ends.items[first].key)
            next++;
        join_key(search, ends.items + first, ends.items + next);
    }
    vec_free(&ends);
}

static void drop_heap(struct search *search, struct spill *heap)
{
    search->error = search->error ? search->error : heap->error;
    spill_free(heap);
}

/* Frees the heap. */
static void join(struct search *search, struct spill *heap, unsigned splits)
{
    uint64_t largest = heap->count;

    team_max(&largest, 1);
    if (team_any(search->error || heap->error)) {
        drop_heap(search, heap);
        return;
    }
    if (largest <= ENDS_IN_MEMORY || splits == MOST_SPLITS) {
        join_in_memory(search, heap);
        drop_heap(search, heap);
        return;
    }

    struct spill smaller[1 << SPLIT_BITS];
    for (size_t i = 0; i < ARRAY_SIZE(smaller); i++)
        smaller[i] = (struct spill){.item_size = sizeof(struct end)};
    for (uint64_t i = 0; i < heap->count; i++) {
        const struct end *end = spill_read(heap, i);

        spill_push(&smaller[(end->key >> splits * SPLIT_BITS) % ARRAY_SIZE(smaller)], end);
    }
    drop_heap(search, heap);
    for (size_t i = 0; i < ARRAY_SIZE(smaller); i++)
        join(search, &smaller[i], splits + 1);
}

static passage_vec take_passages(struct search *search)
{
    passage_vec all = {0};

    vec_each (pair, &search->pairs) {
        thin_out(pair);
        vec_each (passage, &pair->passages)
            vec_push(&all, *passage);
        vec_free(&pair->passages);
    }
    vec_free(&search->pairs);
    map_free(&search->pair_links);
    search->pair_links = (struct map){0};
    return all;
}

static void note_failure(struct run *run, int error)
{
    char *why = must_format("a temporary file in %s failed: %s", spill_folder(), strerror(error));

    run_add_note(run, false, "clocks that are aligned by messages", why,
                 "set TMPDIR to a folder with room");
    free(why);
}

passage_vec passages_find(struct run *run)
{
    static const struct visitor visitor = {.end = on_end, .early_exchanges = on_early_exchanges};
    struct search search = {run, .ends.item_size = sizeof(struct end)};

    vec_each (process, &run->processes)
        if (process->rank >= 0)
            map_put(&search.part_links, (uint32_t)process->rank, process->part + 1);
    if (search.part_links.count)
        replay(run, &SELECT_ALL, &visitor, &search, "aligning clocks");
    map_free(&search.part_links);
    join(&search, &search.ends, 0);

    passage_vec passages = take_passages(&search);
    uint64_t error = (uint64_t)search.error;

    team_max(&error, 1);
    if (error) {
        note_failure(run, (int)error);
        passages.count = 0;
    }
    team_gather(&passages);
    vec_each (passage, &passages)
        add_passage(&search, *passage);
    vec_free(&passages);
    passages = take_passages(&search);
    vec_sort(&passages, compare_passages);
    return passages;
}
