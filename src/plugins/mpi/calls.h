/* One traced call, and the parts of the plug-in that work out what it exchanged. */
#pragma once

#include "plugins/mpi/library.h"

#define MOST_PARAMETERS 13
#define MOST_FORTRAN_PARAMETERS (MOST_PARAMETERS + 3)
/* A call on more requests than this takes memory from the heap. */
#define FEW_REQUESTS 8

struct call {
    const struct function *function;
    mpi_word *arguments; /* from 1 */
    bool has_succeeded;
    size_t length; /* of `claims`; 0 if no request is ours */
    struct pending **claims;
    struct exchange *exchanges;
    size_t exchange_count;
    void *heap;
    struct pending *few_claims[FEW_REQUESTS];
    struct exchange few_exchanges[FEW_REQUESTS];
    any_status few_statuses[FEW_REQUESTS];
};

/* `next` is the function that the program meant, and `caller` its return address. */
int call_from_c(enum function_id id, void *next, mpi_word *arguments, const void *caller);
void call_from_fortran(void *next, const mpi_word *arguments, const void *caller);

static inline int call_int(const struct call *call, uint8_t at)
{
    return (int)call->arguments[at];
}

static inline mpi_word call_handle(const struct call *call, uint8_t at)
{
    return handle_of(call->arguments[at]);
}

static inline int64_t call_count(const struct call *call, uint8_t at)
{
    return !at                                ? 1
           : call->function->has_large_counts ? (int64_t)call->arguments[at]
                                              : call_int(call, at);
}

static inline uint64_t call_bytes(const struct call *call, const struct side *side)
{
    return library_bytes(call_count(call, side->count), call->arguments[side->type]);
}

/* Whether it is a poll that found nothing. */
static inline bool call_is_idle(const struct call *call)
{
    uint8_t flag = call->function->flag;

    return flag && call->has_succeeded && !*(const int *)call->arguments[flag];
}

static inline struct exchange *call_new_exchange(struct call *call)
{
    return &call->exchanges[call->exchange_count++];
}

static inline void call_add(struct call *call, struct exchange exchange)
{
    *call_new_exchange(call) = exchange;
}

/*
 * All of these need the lock. Arguments are read only after MPI has accepted them, so that a
 * mistake of the program's is reported by MPI, as it is alone.
 */
void messages_exchange(struct call *call);
void messages_prepare(struct call *call);
void messages_prepare_collective(struct call *call, struct exchange collective);
void messages_match(struct call *call);
void messages_read_file(struct call *call);
/* Before the call, since MPI may give a handle to another thread as soon as it is done with it. */
void messages_claim(struct call *call);
void messages_settle(struct call *call);
void collectives_exchange(struct call *call);
void collectives_access(struct call *call);
