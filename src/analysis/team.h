/*
 * The processes that make one report together. Each loads all definitions, so ids mean the same to
 * all, and replays a stretch of the parts: the leader has the first. Every member must make the
 * same calls below in the same order. Alone, a process has every part and the calls change nothing.
 *
 * Items travel as bytes, so they hold ids and no pointers. For a result that does not depend on the
 * number of members, add whole numbers, and break ties by id or by who came first.
 */
#pragma once

#include "analysis/run.h"
#include "base/bytes.h"

/* How members reach each other. Messages between two members keep their order. */
struct team_link {
    uint32_t member, size;
    void (*send)(uint32_t to, const void *data, size_t size);
    void (*receive)(uint32_t from, void *data, size_t size);
    void (*close)(void);
};

void team_join(const struct team_link *link);
/* Joins the others if an MPI launcher started this very process as one of several. */
void team_join_by_mpi(void);
/* The leader goes on alone, with every part; the others end here. */
void team_disband(void);
/* The same, for a reason that the user should hear. */
void team_give_up(const char *why);
/* NULL, unless the team gave up. */
const char *team_why_alone(void);
uint32_t team_size(void);
bool team_is_leader(void);

/* Shares out the parts by their sizes, or gives up. run_open calls it; `run` is NULL if it could
 * not be opened. */
void team_share_parts(const struct run *run);
/*
 * A replay adds the tracks whose definitions were lost, and then the members' ids differ. If so,
 * the team gives up and this is false: the leader has to replay again.
 */
bool team_keep_ids_alike(const struct run *run);
uint32_t team_member_with(uint32_t part);
/* A replay passes over the other parts. */
bool team_has_part(uint32_t part);

/* Adds `more` to `total`, whose parts come earlier. */
typedef void team_adder(void *total, const void *more);

/* Item by item, in arrays of one length. Every member gets the result. */
void team_reduce(void *items, size_t count, size_t item_size, team_adder *add);
void team_sum(uint64_t *numbers, size_t count);
void team_max(uint64_t *numbers, size_t count);
bool team_any(bool is_so);

/*
 * For a VEC whose items begin with a key of `key_size` bytes, with no padding, and each key once.
 * Every member gets all keys, in the order in which one process would have met them, with the items
 * of one key added up. Indexes into the vector change.
 */
#define team_combine(vec, key_size, add) \
    ((vec)->items = team_combine_items((vec)->items, &(vec)->count, &(vec)->capacity, \
                                       VEC_ITEM_SIZE(vec), key_size, add))

/* Every member gets the items of all, in the order of their parts. */
#define team_gather(vec) team_combine(vec, 0, NULL)

/* Every member gets the items of all, sorted. Each sorts only its own. Equal ones must be one
 * member's. */
#define team_gather_sorted(vec, compare) \
    (vec_sort(vec, compare), \
     (vec)->items = team_merge_items((vec)->items, &(vec)->count, &(vec)->capacity, \
                                     VEC_ITEM_SIZE(vec), compare))

/* Gives the member that is to have an item. */
typedef uint32_t team_router(const void *item, void *context);

/* Moves each item to one member, which gets them in the order of their senders. */
#define team_route(vec, router, context) \
    ((vec)->items = team_route_items((vec)->items, &(vec)->count, &(vec)->capacity, \
                                     VEC_ITEM_SIZE(vec), router, context))

void *team_combine_items(void *items, size_t *count, size_t *capacity, size_t item_size,
                         size_t key_size, team_adder *add);
void *team_merge_items(void *items, size_t *count, size_t *capacity, size_t item_size,
                       int (*compare)(const void *, const void *));
void *team_route_items(void *items, size_t *count, size_t *capacity, size_t item_size,
                       team_router *router, void *context);
