/* What ranks and threads do with each other, for the program and the recording. Never renumber. */
#pragma once

#include "base/common.h"

#define EXCHANGE_NO_PEER UINT32_MAX
/* A rank or a count of ranks beyond this is taken for damage. */
#define EXCHANGE_MAX_RANKS (1U << 24)

/* The fields that a kind does not name are 0, and the peer is EXCHANGE_NO_PEER. */
enum exchange_kind {
    /*
     * `peer`, `tag`, `bytes`, `group`. Both ends count the messages of one sender, receiver, group
     * and tag in `order`. A send is of the call that starts it, and a receive of the one that ends
     * it.
     */
    EXCHANGE_SEND = 1,
    EXCHANGE_RECEIVE = 2,
    /* `order` counts the group's collectives. `peer` is the root; `tag` an `enum collective_flow`.
     */
    EXCHANGE_COLLECTIVE = 3,
    /* `peer`, `bytes`, `group`: one-sided. */
    EXCHANGE_PUT = 4,
    EXCHANGE_GET = 5,
    /* `bytes`. */
    EXCHANGE_FILE_READ = 6,
    EXCHANGE_FILE_WRITE = 7,
    /*
     * Threads of a process wait for each other. `group` and `order` name it; `peer` is their
     * number. A `tag` of 1 says that they ran tasks meanwhile, so arrivals say nothing of balance.
     */
    EXCHANGE_MEETING = 8,
    /* A wait for the lock `group`, which another thread held. */
    EXCHANGE_LOCK = 9,
    EXCHANGE_KIND_COUNT
};

static inline bool exchange_kind_is_known(uint64_t kind)
{
    return kind >= EXCHANGE_SEND && kind < EXCHANGE_KIND_COUNT;
}

/* Who cannot leave a collective before whom has entered it. */
enum collective_flow {
    COLLECTIVE_ALL_TO_ALL = 0,
    COLLECTIVE_FROM_ROOT = 1,
    COLLECTIVE_TO_ROOT = 2,
    COLLECTIVE_LOOSE = 3, /* a scan, a neighbourhood, or one that does not block */
};

/* A fact of the innermost open region. A region may have many. */
struct exchange {
    uint32_t kind;
    uint32_t peer; /* a rank of the whole job */
    int64_t tag;
    uint64_t group; /* a communicator, which every member knows by the same number; never 0 */
    uint64_t order;
    uint64_t bytes, received_bytes; /* only a collective has the second */
};

/* Members of a communicator, in its order: `count` ranks of the job from `first`, `step` apart. */
struct rank_run {
    uint32_t first, count;
    int32_t step;
};

static inline bool rank_run_is_sound(struct rank_run ranks)
{
    int64_t last = ranks.first + ((int64_t)ranks.count - 1) * ranks.step;

    return ranks.count && ranks.count <= EXCHANGE_MAX_RANKS && ranks.first < EXCHANGE_MAX_RANKS &&
           last >= 0 && last < EXCHANGE_MAX_RANKS;
}

/* Calls that each did nothing, such as polls, and that stand together in place of their regions. */
struct repeated_calls {
    uint64_t count, first_tick;
    uint64_t ticks, least_ticks, most_ticks; /* inside the calls */
};
