/*
 * What ranks and threads cost each other: who computed and who waited, what they sent, and which
 * code made them late. docs/ranks.md explains the method.
 */
#pragma once

#include "analysis/replay.h"

struct profile;

/* From the end of MPI_Init to the start of MPI_Finalize. */
struct rank_time {
    uint32_t process, rank;
    uint64_t computing_ns, waiting_ns;
};

/* Messages and one-sided transfers, in the direction of the data. */
struct traffic {
    uint32_t from, to;
    uint64_t messages, bytes;
};

/* The first is the product of the others. All are NAN with fewer than two ranks. */
struct efficiency {
    double parallel, load_balance, communication;
};

enum scope { AMONG_RANKS, AMONG_THREADS };

/* A call, and where it was made. */
struct placed_call {
    uint32_t label, stack;
};

/* Code on which some spent longer than the others, who then waited. */
struct delay {
    enum scope scope;
    uint32_t function; /* known from samples, or else 0 */
    uint32_t region;   /* or else the label of a region; if both are 0, only the site is known */
    struct placed_call site; /* the call that they were most late for; zeros if it is not known */
    bool is_inlined;
    uint64_t gain_ns;
    id_vec tracks; /* of those who were late */
};

struct parallel {
    VEC(struct rank_time) ranks; /* by rank */
    VEC(struct traffic) traffic; /* the most bytes first */
    struct efficiency efficiency;
    uint64_t mean_computing_ns, mean_waiting_ns;
    VEC(struct delay) delays;
};

/* The rest of the profile must be finished. Every member of the team calls this. */
void parallel_build(struct parallel *parallel, const struct profile *profile,
                    const struct selection *selection);
void parallel_free(struct parallel *parallel);
