/* What the timeline formats say of a call's exchanges: arguments, messages and running totals. */
#pragma once

#include "analysis/replay.h"

#define MESSAGE_CATEGORY "message"
#define TRAFFIC_CATEGORY "comm_data"

enum direction { DIRECTION_RECEIVED, DIRECTION_SENT, DIRECTION_COUNT };

/* An argument's text may lie in the same struct, so it is never copied. */
struct exchange_arguments {
    struct argument items[8];
    size_t count;
    char unnamed_group[20];
};

/* One end of a message. It is sent when its call begins, and received when its call ends. */
struct message {
    const char *name;
    enum direction direction;
    uint64_t time;
    uint64_t flow; /* the same at both ends, and a positive int64_t; 0 if a rank is not known */
    struct exchange_arguments arguments;
};

/* All that one process has moved in one direction through one library. */
struct traffic_total {
    uint32_t id; /* small, and its own among those of the process */
    const char *name;
    uint64_t time, bytes;
};

struct exchange_writer {
    void (*message)(void *context, const struct region *call, const struct message *message);
    void (*traffic)(void *context, const struct region *call, const struct traffic_total *traffic);
};

struct early_exchange {
    uint64_t start; /* these two tell its call from those around that */
    uint32_t label;
    struct exchange exchange;
};

typedef VEC(struct early_exchange) early_exchange_vec;

/* Memory grows with the exchanges of one call, never with those of the run. */
struct exchanges {
    const struct run *run;
    const struct selection *selection;
    bool is_rocprof;
    size_t early_count;
    VEC(early_exchange_vec) early;     /* by track */
    VEC(struct traffic_total) traffic; /* by process, and then by id */
};

#define TRAFFIC_IDS ((size_t)3 * DIRECTION_COUNT)

/* For a visitor's `early_exchanges`: their time is known only once the call ends. */
void exchanges_hold(struct exchanges *exchanges, const struct region *call);
/* Tells the writer of the call's messages and traffic, and gives the call's own arguments. */
void exchanges_end_call(struct exchanges *exchanges, const struct region *call,
                        const struct exchange_writer *writer, void *context,
                        struct exchange_arguments *arguments);
void exchanges_free(struct exchanges *exchanges);

/* How well the nodes' clocks agree. Gives no argument for a run on one node. */
void exchanges_describe_clocks(const struct run *run, struct exchange_arguments *facts);

static inline bool exchanges_may_end(const struct exchanges *exchanges, const struct region *call)
{
    return call->bytes || exchanges->early_count || (call->extras && call->extras->exchanges.count);
}

/* What a begin may say. A clipped call is announced late, with some of its exchanges added. */
static inline uint64_t bytes_at_begin(const struct run *run, const struct region *call)
{
    enum category category = run->labels.items[call->label].category;

    return call->is_clipped && (category == CATEGORY_MPI || category == CATEGORY_SHMEM)
               ? 0
               : call->bytes;
}
