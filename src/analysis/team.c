/* Reductions go up a binomial tree, in which a member takes in those that follow it, and back down.
 */
#include "analysis/team.h"

#include "base/hash.h"

/* How two members' items become one list. */
struct merging {
    size_t item_size, key_size;
    team_adder *add; /* NULL appends; with no key, items pair up by index */
    int (*compare)(const void *, const void *); /* if set, the lists are sorted, and stay so */
};

static struct team_link team = {.size = 1};
static id_vec members_by_part; /* empty while the leader has them all */
static size_t defined_tracks;
static const char *team_excuse;

void team_join(const struct team_link *link)
{
    team = *link;
}

void team_disband(void)
{
    if (team.close)
        team.close();
    if (team.member)
        exit(0);
    team = (struct team_link){.size = 1};
    vec_free(&members_by_part);
}

uint32_t team_size(void)
{
    return team.size;
}

bool team_is_leader(void)
{
    return !team.member;
}

void team_give_up(const char *why)
{
    team_disband();
    team_excuse = why;
}

const char *team_why_alone(void)
{
    return team_excuse;
}

/* Members on other nodes may see other files, or the same while they still grow. */
static bool all_see_the_same(const struct run *run)
{
    uint64_t hash = 0;

    if (run)
        vec_each (part, &run->parts)
            hash = hash_word(hash_word(hash + part->start_ns) + (uint64_t)part->reader.size);

    uint64_t bounds[] = {hash, ~hash};
    team_max(bounds, ARRAY_SIZE(bounds));
    return bounds[0] == ~bounds[1];
}

/* For each part, the last that uses one of its GPUs. A GPU's busy time is a union, not a sum. */
static uint32_t *find_last_sharers(const struct run *run)
{
    uint32_t *by_gpu = must_calloc(run->gpus.count + 1, sizeof(uint32_t));
    uint32_t *by_part = must_calloc(run->parts.count, sizeof(uint32_t));

    vec_each (track, &run->tracks)
        if (track->gpu)
            by_gpu[track->gpu] = MAX(by_gpu[track->gpu], run->processes.items[track->process].part);
    vec_each (track, &run->tracks) {
        uint32_t part = run->processes.items[track->process].part;

        by_part[part] = MAX(by_part[part], by_gpu[track->gpu]);
    }
    free(by_gpu);
    return by_part;
}

static void share_by_size(const struct run *run)
{
    uint32_t *last_sharers = find_last_sharers(run), member = 0, tied_until = 0;
    double before = 0, all = 1;

    vec_each (part, &run->parts)
        all += (double)part->reader.size;
    defined_tracks = run->tracks.count;
    for (uint32_t part = 0; part < run->parts.count; part++) {
        double size = (double)run->parts.items[part].reader.size;

        if (part > tied_until)
            member = (uint32_t)((before + size / 2) / all * team.size);
        vec_push(&members_by_part, member);
        tied_until = MAX(tied_until, last_sharers[part]);
        before += size;
    }
    free(last_sharers);
}

void team_share_parts(const struct run *run)
{
    if (team.size == 1 || members_by_part.count)
        return;
    if (!all_see_the_same(run))
        team_give_up("the processes do not see the same files; put the finished run on a shared "
                     "file system");
    else if (!run)
        team_disband();
    else if (run->counter_sets.count)
        team_give_up("a run with GPU hardware counters is not shared out");
    else
        share_by_size(run);
}

bool team_keep_ids_alike(const struct run *run)
{
    if (team.size == 1 || !team_any(run->tracks.count != defined_tracks))
        return true;
    team_give_up("definitions were lost from the recording");
    return false;
}

uint32_t team_member_with(uint32_t part)
{
    return part_lookup(&members_by_part, part);
}

bool team_has_part(uint32_t part)
{
    return team_member_with(part) == team.member;
}

static void send_bytes(uint32_t to, const byte_vec *bytes)
{
    team.send(to, &bytes->count, sizeof(bytes->count));
    team.send(to, bytes->items, bytes->count);
}

static void receive_bytes(uint32_t from, byte_vec *bytes)
{
    team.receive(from, &bytes->count, sizeof(bytes->count));
    vec_reserve(bytes, bytes->count + 1);
    team.receive(from, bytes->items, bytes->count);
}

/* The key in `links` of the item with this one's key, or else a free one. */
static uint64_t slot_of(const struct map *links, const byte_vec *items, const uint8_t *item,
                        const struct merging *how)
{
    for (uint64_t slot = hash_bytes(item, how->key_size, 0);; slot++) {
        uint32_t link = map_get(links, slot);

        if (!link || !memcmp(items->items + (link - 1) * how->item_size, item, how->key_size))
            return slot;
    }
}

static void merge_by_key(byte_vec *items, const byte_vec *more, const struct merging *how)
{
    size_t size = how->item_size;
    struct map links = {0};

    for (size_t at = 0; at < items->count; at += size)
        map_put(&links, slot_of(&links, items, items->items + at, how), (uint32_t)(at / size + 1));
    for (size_t at = 0; at < more->count; at += size) {
        uint32_t link = map_get(&links, slot_of(&links, items, more->items + at, how));

        if (link)
            how->add(items->items + (link - 1) * size, more->items + at);
        else
            bytes_add(items, more->items + at, size);
    }
    map_free(&links);
}

/* From the back, so that it needs no third list. */
static void merge_sorted(byte_vec *items, const byte_vec *more, const struct merging *how)
{
    size_t size = how->item_size, ours = items->count, theirs = more->count;

    bytes_add(items, more->items, more->count);
    while (ours && theirs) {
        uint8_t *last = items->items + ours + theirs - size;

        if (how->compare(items->items + ours - size, more->items + theirs - size) > 0)
            memcpy(last, items->items + (ours -= size), size);
        else
            memcpy(last, more->items + (theirs -= size), size);
    }
    if (theirs)
        memcpy(items->items, more->items, theirs);
}

static void merge(byte_vec *items, const byte_vec *more, const struct merging *how)
{
    if (how->compare)
        merge_sorted(items, more, how);
    else if (!how->add)
        bytes_add(items, more->items, more->count);
    else if (how->key_size)
        merge_by_key(items, more, how);
    else
        for (size_t at = 0; at < MIN(items->count, more->count); at += how->item_size)
            how->add(items->items + at, more->items + at);
}

static void merge_with_all(byte_vec *items, const struct merging *how)
{
    byte_vec more = {0};
    uint32_t step = 1;

    for (; step < team.size && !(team.member & step); step *= 2) {
        if (team.member + step < team.size) {
            receive_bytes(team.member + step, &more);
            merge(items, &more, how);
        }
    }
    vec_free(&more);
    if (team.member) {
        send_bytes(team.member - step, items);
        receive_bytes(team.member - step, items);
    }
    while (step /= 2)
        if (team.member + step < team.size)
            send_bytes(team.member + step, items);
}

void team_reduce(void *items, size_t count, size_t item_size, team_adder *add)
{
    byte_vec bytes = {0};

    if (team.size == 1)
        return;
    bytes_add(&bytes, items, count * item_size);
    merge_with_all(&bytes, &(struct merging){item_size, .add = add});
    if (count && bytes.count)
        memcpy(items, bytes.items, MIN(bytes.count, count * item_size));
    vec_free(&bytes);
}

static void add_number(void *total, const void *more)
{
    *(uint64_t *)total += *(const uint64_t *)more;
}

static void keep_larger(void *total, const void *more)
{
    *(uint64_t *)total = MAX(*(uint64_t *)total, *(const uint64_t *)more);
}

void team_sum(uint64_t *numbers, size_t count)
{
    team_reduce(numbers, count, sizeof(*numbers), add_number);
}

void team_max(uint64_t *numbers, size_t count)
{
    team_reduce(numbers, count, sizeof(*numbers), keep_larger);
}

bool team_any(bool is_so)
{
    uint64_t number = is_so;

    team_max(&number, 1);
    return number;
}

static void *merge_vector(void *items, size_t *count, size_t *capacity, struct merging how)
{
    byte_vec bytes = {items, *count * how.item_size, *capacity * how.item_size};

    merge_with_all(&bytes, &how);
    *count = bytes.count / how.item_size;
    *capacity = bytes.capacity / how.item_size;
    return bytes.items;
}

void *team_combine_items(void *items, size_t *count, size_t *capacity, size_t item_size,
                         size_t key_size, team_adder *add)
{
    return merge_vector(items, count, capacity, (struct merging){item_size, key_size, add, NULL});
}

void *team_merge_items(void *items, size_t *count, size_t *capacity, size_t item_size,
                       int (*compare)(const void *, const void *))
{
    return merge_vector(items, count, capacity, (struct merging){item_size, .compare = compare});
}

/* Members pair off in rounds, and the lower of two sends first, so that none waits in a circle. */
static void swap_with_all(byte_vec *by_member)
{
    for (uint32_t round = 1; round < 2 * team.size; round++) {
        uint32_t other = team.member ^ round;
        byte_vec received = {0};

        if (other >= team.size)
            continue;
        if (team.member < other)
            send_bytes(other, &by_member[other]);
        receive_bytes(other, &received);
        if (team.member > other)
            send_bytes(other, &by_member[other]);
        vec_free(&by_member[other]);
        by_member[other] = received;
    }
}

void *team_route_items(void *items, size_t *count, size_t *capacity, size_t item_size,
                       team_router *router, void *context)
{
    if (team.size == 1)
        return items;

    byte_vec *by_member = must_calloc(team.size, sizeof(*by_member));
    byte_vec bytes = {items, 0, *capacity * item_size};

    for (size_t i = 0; i < *count; i++) {
        const uint8_t *item = bytes.items + i * item_size;

        bytes_add(&by_member[router(item, context) % team.size], item, item_size);
    }
    swap_with_all(by_member);
    for (uint32_t member = 0; member < team.size; member++) {
        bytes_add(&bytes, by_member[member].items, by_member[member].count);
        vec_free(&by_member[member]);
    }
    free(by_member);
    *count = bytes.count / item_size;
    *capacity = bytes.capacity / item_size;
    return bytes.items;
}
