/* Communicators and windows: who is in each, and the number by which all of them know it. */
#pragma once

#include "plugins/forward/word_map.h"
#include "plugins/mpi/calls.h"

struct neighbours {
    bool are_known;
    int sources, destinations;
    uint64_t absent; /* a bit for each side of a grid that has nobody */
};

struct group {
    uint64_t id, collectives, children;
    size_t users;
    struct word_map channels; /* messages so far, by direction, peer and tag */
    struct neighbours neighbours;
    /* An inter-communicator's members are those of both sides, and its peers the other side. */
    bool is_inter;
    uint32_t rank, own_count, own_first, peer_count, peer_first;
    uint32_t run_count;
    struct rank_run runs[]; /* followed by the place of each run's first member */
};

/* These take the lock themselves. */
void groups_start(void);
void groups_add_made(const struct call *call);
struct group *groups_take(const struct call *call);
void groups_end_freeing(const struct call *call, struct group *group);

/* These need it. NULL, with a note, for a communicator that we did not see made. */
struct group *groups_search(const struct call *call);
void group_release(struct group *group);
uint32_t group_search_rank(const struct group *group, uint32_t member);

/* Gives the order of the next message of a channel, and counts it. */
uint64_t group_count_message(struct group *group, const struct exchange *message);
void group_uncount_message(struct group *group, const struct exchange *message);

extern struct group *groups_world;

static inline struct group *groups_find(const struct call *call)
{
    return call_handle(call, call->function->comm) == mpi.abi.world ? groups_world
                                                                    : groups_search(call);
}

static inline uint32_t group_job_rank(const struct group *group, uint32_t member)
{
    return group->run_count == 1 ? group->runs->first + member * (uint32_t)group->runs->step
                                 : group_search_rank(group, member);
}

static inline uint32_t group_peer(const struct group *group, int peer)
{
    return group_job_rank(group, group->peer_first + (uint32_t)peer);
}
