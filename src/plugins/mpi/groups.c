/*
 * A communicator's number is a hash of its members, its parent's number, and how many the parent
 * has had. MPI makes every member create them in the same order, so they agree without a message.
 */
#include "plugins/mpi/groups.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"

#define MOST_CHANNELS (128 * KIB)
#define WORLD_ID 1

struct group *groups_world;
static struct word_map by_handle;
static struct word_map orphans; /* how many have been made with no parent, by members and tag */
static size_t channel_count;

static uint32_t *places_of(const struct group *group)
{
    return (uint32_t *)(group->runs + group->run_count);
}

static size_t size_with(size_t run_count)
{
    return sizeof(struct group) + run_count * (sizeof(struct rank_run) + sizeof(uint32_t));
}

uint32_t group_search_rank(const struct group *group, uint32_t member)
{
    const uint32_t *places = places_of(group);
    uint32_t low = 0, high = group->run_count;

    while (high - low > 1) {
        uint32_t middle = (low + high) / 2;

        *(places[middle] <= member ? &low : &high) = middle;
    }
    return group->runs[low].first + (member - places[low]) * (uint32_t)group->runs[low].step;
}

struct group *groups_search(const struct call *call)
{
    static bool has_noted;
    struct group *group = (void *)word_map_get(&by_handle, call_handle(call, call->function->comm));

    if (unlikely(!group && !has_noted)) {
        mpi.runtime->note(false, "peers and bytes of some MPI calls",
                          "their communicator comes from a session, a callback or another job",
                          "derive communicators from MPI_COMM_WORLD");
        has_noted = true;
    }
    return group;
}

void group_release(struct group *group)
{
    if (!group || --group->users)
        return;
    channel_count -= group->channels.count;
    free(group->channels.entries);
    free(group);
}

static uint64_t channel_of(const struct exchange *message)
{
    return (uint64_t)message->peer << 33 | (uint64_t)(uint32_t)message->tag << 1 |
           (message->kind == EXCHANGE_SEND);
}

/* Past the limit a new channel is not kept, which is still exact for a tag that is used once. */
HOT uint64_t group_count_message(struct group *group, const struct exchange *message)
{
    static bool has_noted;
    struct word_entry *channel = word_map_find(&group->channels, channel_of(message));

    if (likely(channel))
        return channel->value++;
    if (channel_count < MOST_CHANNELS && word_map_set(&group->channels, channel_of(message), 1)) {
        channel_count++;
    } else if (!has_noted) {
        mpi.runtime->note(false, "the matching of some MPI messages",
                          "a rank has used over 131072 combinations of communicator, peer and tag, "
                          "and later ones are matched only if they are used once",
                          "use tags again");
        has_noted = true;
    }
    return 0;
}

void group_uncount_message(struct group *group, const struct exchange *message)
{
    struct word_entry *channel = word_map_find(&group->channels, channel_of(message));

    if (channel && channel->value > 1) {
        channel->value--;
    } else if (channel) {
        word_map_remove(&group->channels, channel_of(message));
        channel_count--;
    }
}

/* Takes over the group. */
static void put(mpi_word handle, struct group *group)
{
    /* One that was freed inside a callback is still here. */
    group_release((void *)word_map_get(&by_handle, handle));
    word_map_remove(&by_handle, handle);
    if (group && !word_map_set(&by_handle, handle, (mpi_word)group))
        group_release(group);
}

static void announce(mpi_word handle, struct group *group, uint64_t id, const char *name)
{
    if (group) {
        group->id = id ? id : WORLD_ID + 1;
        mpi.runtime->communicator(group->id, name, group->runs, group->run_count);
    }
    put(handle, group);
}

static struct group *group_of_runs(const struct rank_run *runs, uint32_t run_count)
{
    struct group *group = calloc(1, size_with(run_count));
    uint32_t members = 0;

    if (!group)
        return NULL;
    group->run_count = run_count;
    for (uint32_t i = 0; i < run_count; members += runs[i++].count) {
        group->runs[i] = runs[i];
        places_of(group)[i] = members;
    }
    group->users = 1;
    group->own_count = group->peer_count = members;
    return group;
}

/* NULL if one of them is of another job. */
static struct group *group_of_ranks(const int *ranks, size_t count)
{
    struct rank_run *runs = malloc(count * sizeof(*runs));
    uint32_t run_count = 0;
    size_t i = 0;

    for (; runs && i < count && ranks[i] != ABI_UNDEFINED; i++) {
        struct rank_run *last = run_count ? &runs[run_count - 1] : NULL;

        if (last && (last->count == 1 || last->step == ranks[i] - ranks[i - 1])) {
            last->step = ranks[i] - ranks[i - 1];
            last->count++;
        } else {
            runs[run_count++] = (struct rank_run){(uint32_t)ranks[i], 1, 1};
        }
    }

    struct group *group = i == count ? group_of_runs(runs, run_count) : NULL;
    free(runs);
    return group;
}

static struct group *ask_for_members(mpi_word comm)
{
    mpi_word world_group = 0, sides[2] = {0, 0};
    int is_inter = 0, rank = 0, counts[2] = {0, 0};
    struct group *group = NULL;

    mpi.Comm_group(mpi.abi.world, &world_group);
    mpi.Comm_test_inter(comm, &is_inter);
    mpi.Comm_rank(comm, &rank);
    for (int i = 0; i <= !!is_inter; i++) {
        (i ? mpi.Comm_remote_group : mpi.Comm_group)(comm, &sides[i]);
        mpi.Group_size(sides[i], &counts[i]);
    }

    size_t total = (size_t)counts[0] + (size_t)counts[1];
    int *numbers = total ? calloc(2 * total, sizeof(*numbers)) : NULL;
    if (numbers) {
        int *ranks = numbers + total, firsts[2] = {0, 0};

        for (size_t i = 0; i < total; i++)
            numbers[i] = (int)i;
        for (int i = 0; is_inter && i < 2; i++)
            mpi.Group_translate_ranks(sides[i], 1, numbers, world_group, &firsts[i]);
        /* Both sides must list the members alike. */
        bool leads = firsts[0] <= firsts[1];
        int places[2] = {leads ? 0 : counts[1], leads ? counts[0] : 0};
        for (int i = 0; i <= !!is_inter; i++)
            mpi.Group_translate_ranks(sides[i], counts[i], numbers, world_group, ranks + places[i]);
        if ((group = group_of_ranks(ranks, total))) {
            group->is_inter = is_inter;
            group->rank = (uint32_t)rank;
            group->own_count = (uint32_t)counts[0];
            group->own_first = (uint32_t)places[0];
            group->peer_count = (uint32_t)counts[!!is_inter];
            group->peer_first = (uint32_t)places[!!is_inter];
        }
    }
    free(numbers);
    for (int i = 0; i <= !!is_inter; i++)
        mpi.Group_free(&sides[i]);
    mpi.Group_free(&world_group);
    return group;
}

/* It asks nothing of MPI, since the result of MPI_Comm_idup may not be used yet. */
static struct group *copy_of(const struct group *parent)
{
    struct group *group = parent ? malloc(size_with(parent->run_count)) : NULL;

    if (group) {
        memcpy(group, parent, size_with(parent->run_count));
        group->collectives = group->children = 0;
        group->channels = (struct word_map){0};
        group->users = 1;
    }
    return group;
}

void groups_add_made(const struct call *call)
{
    const struct function *function = call->function;

    if (!call->has_succeeded)
        return;

    int saved_errno = errno;
    mpi_word handle = handle_at(call->arguments[function->made], 0);
    bool is_member = handle != mpi.abi.comm_null;
    struct group *group =
        is_member && function->kind == CALL_DERIVE ? ask_for_members(handle) : NULL;

    library_lock();
    struct group *parent = function->comm ? groups_find(call) : NULL;
    uint64_t seed = parent ? hash_word(parent->id) + parent->children++
                           : (uint32_t)call_int(call, function->sends.tag);
    if (is_member && function->kind == CALL_COPY)
        group = copy_of(parent);

    uint64_t id =
        group ? hash_bytes(group->runs, group->run_count * sizeof(*group->runs), seed) : 0;
    if (group && !parent) {
        uint64_t earlier = word_map_get(&orphans, id);

        word_map_set(&orphans, id, earlier + 1);
        id = hash_word(id + earlier);
    }
    if (is_member)
        announce(handle, group, id, function->name);
    library_unlock();
    errno = saved_errno;
}

struct group *groups_take(const struct call *call)
{
    mpi_word address = call->arguments[call->function->taken];

    if (!address || handle_at(address, 0) == mpi.abi.world)
        return NULL;
    library_lock();
    struct group *group = (void *)word_map_get(&by_handle, handle_at(address, 0));
    word_map_remove(&by_handle, handle_at(address, 0));
    library_unlock();
    return group;
}

void groups_end_freeing(const struct call *call, struct group *group)
{
    library_lock();
    if (call->has_succeeded)
        group_release(group);
    else
        put(handle_at(call->arguments[call->function->taken], 0), group);
    library_unlock();
}

void groups_start(void)
{
    int rank = 0, size = 1;

    mpi.Comm_rank(mpi.abi.world, &rank);
    mpi.Comm_size(mpi.abi.world, &size);
    mpi.runtime->joins_job((uint32_t)rank, (uint32_t)size);

    struct group *world = group_of_runs(&(struct rank_run){0, (uint32_t)size, 1}, 1);
    if (world)
        world->rank = (uint32_t)rank;
    announce(mpi.abi.world, world, WORLD_ID, "MPI_COMM_WORLD");
    groups_world = (void *)word_map_get(&by_handle, mpi.abi.world);
    announce(mpi.abi.self, group_of_runs(&(struct rank_run){(uint32_t)rank, 1, 1}, 1),
             hash_word(~(uint64_t)rank), "MPI_COMM_SELF");
}
