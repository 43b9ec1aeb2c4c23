#include "analysis/ranks.h"

#include "base/hash.h"

const struct communicator *run_communicator(const struct run *run, uint64_t group)
{
    uint32_t link = map_get(&run->communicator_links, group);

    return link ? &run->communicators.items[link - 1] : NULL;
}

uint32_t communicator_member(const struct communicator *communicator, uint32_t index)
{
    vec_each (ranks, &communicator->members) {
        if (index < ranks->count)
            return ranks->first + index * (uint32_t)ranks->step;
        index -= ranks->count;
    }
    return EXCHANGE_NO_PEER;
}

uint32_t communicator_index_of(const struct communicator *communicator, uint32_t rank)
{
    uint32_t before = 0;

    vec_each (ranks, &communicator->members) {
        int64_t distance = (int64_t)rank - ranks->first;
        int64_t index = ranks->step ? distance / ranks->step : 0;

        if (index >= 0 && index < ranks->count && index * ranks->step == distance)
            return before + (uint32_t)index;
        before += ranks->count;
    }
    return EXCHANGE_NO_PEER;
}

/* False if they make no sense. */
static bool read_members(struct communicator *communicator, const struct record *record)
{
    struct cursor runs = cursor_over(record->text, record->text_size);

    while (cursor_left(&runs)) {
        struct rank_run ranks;

        ranks.first = (uint32_t)cursor_varint(&runs);
        ranks.count = (uint32_t)cursor_varint(&runs);
        ranks.step = (int32_t)signed_of_field(cursor_varint(&runs));
        if (runs.failed || !rank_run_is_sound(ranks) ||
            ranks.count > EXCHANGE_MAX_RANKS - communicator->size)
            return false;
        communicator->size += ranks.count;
        vec_push(&communicator->members, ranks);
    }
    return true;
}

static void load_communicator(struct run *run, const char *name, const struct record *record)
{
    struct communicator communicator = {record->fields[COMMUNICATOR_GROUP], .name = name};
    uint32_t link = map_get(&run->communicator_links, communicator.group);

    if (link && *name)
        run->communicators.items[link - 1].name = name;
    if (link || !communicator.group)
        return;
    if (read_members(&communicator, record))
        map_put(&run->communicator_links, communicator.group,
                1 + (uint32_t)vec_push(&run->communicators, communicator));
    else
        vec_free(&communicator.members);
}

static void load_rank(struct run *run, struct part *part, const uint64_t *fields)
{
    if (fields[RANK_NUMBER] >= fields[RANK_COUNT] || fields[RANK_COUNT] > EXCHANGE_MAX_RANKS)
        return;

    uint32_t index = run_process_of(run, part, fields[RANK_PROCESS]);
    run->processes.items[index].rank = (int)fields[RANK_NUMBER];
    run->processes.items[index].rank_count = (uint32_t)fields[RANK_COUNT];
}

static const char *keep_mask(struct run *run, const char *mask, size_t size)
{
    uint64_t key = hash_bytes(mask, size, size);
    uint32_t link = map_get(&run->mask_links, key);

    if (!link) {
        link = 1 + (uint32_t)vec_push(&run->masks, must_memdup(mask, size));
        map_put(&run->mask_links, key, link);
    }
    return run->masks.items[link - 1];
}

static void load_affinity(struct run *run, const struct part *part, const struct record *record)
{
    const uint64_t *fields = record->fields;
    uint32_t link = part_lookup(&part->tracks, fields[AFFINITY_TRACK]);

    if (link)
        vec_push(&run->affinities,
                 (struct affinity){link - 1, (uint32_t)fields[AFFINITY_NODE_CPUS],
                                   fields[AFFINITY_FIRST_TICK], fields[AFFINITY_LAST_TICK],
                                   fields[AFFINITY_RUN_NS], fields[AFFINITY_QUEUED_NS],
                                   keep_mask(run, record->text, record->text_size),
                                   record->text_size});
}

void ranks_place_in_time(struct run *run)
{
    vec_each (span, &run->affinities) {
        uint32_t process = run->tracks.items[span->track].process;
        const struct part *part = &run->parts.items[run->processes.items[process].part];

        span->start = part_time(part, span->start);
        span->end = MAX(part_time(part, span->end), span->start);
    }
}

void ranks_load(struct run *run, struct part *part, const id_vec *strings,
                const struct record *record)
{
    uint32_t name = part_lookup(strings, record->fields[COMMUNICATOR_NAME]);

    if (record->kind == RECORD_COMMUNICATOR)
        load_communicator(run, strset_text(&run->strings, name), record);
    else if (record->kind == RECORD_RANK)
        load_rank(run, part, record->fields);
    else
        load_affinity(run, part, record);
}

void ranks_free(struct run *run)
{
    vec_each (communicator, &run->communicators)
        vec_free(&communicator->members);
    vec_each (mask, &run->masks)
        free(*mask);
    vec_free(&run->masks);
    vec_free(&run->affinities);
    map_free(&run->mask_links);
    vec_free(&run->communicators);
    map_free(&run->communicator_links);
}
