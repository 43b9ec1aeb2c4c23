/* The program's MPI: its ABI, and the few functions that we call ourselves. None communicates. */
#pragma once

#include <stdatomic.h>

#include "plugins/mpi/abi.h"
#include "plugins/mpi/functions.h"
#include "runtime/plugin.h"

#define MPI_QUERIES(X) \
    X(Initialized, int *) \
    X(Query_thread, int *) \
    X(Type_size_x, mpi_word, int64_t *) \
    X(Comm_rank, mpi_word, int *) \
    X(Comm_size, mpi_word, int *) \
    X(Comm_test_inter, mpi_word, int *) \
    X(Comm_group, mpi_word, mpi_word *) \
    X(Comm_remote_group, mpi_word, mpi_word *) \
    X(Group_size, mpi_word, int *) \
    X(Group_translate_ranks, mpi_word, int, const int *, mpi_word, int *) \
    X(Group_free, mpi_word *) \
    X(Topo_test, mpi_word, int *) \
    X(Cartdim_get, mpi_word, int *) \
    X(Cart_shift, mpi_word, int, int, int *, int *) \
    X(Graph_neighbors_count, mpi_word, int, int *) \
    X(Dist_graph_neighbors_count, mpi_word, int *, int *, int *)

struct library {
    const struct sonde_runtime *runtime;
    struct abi abi;
    bool has_threads; /* several may be inside MPI at once */
#define DECLARE(Name, ...) int (*Name)(__VA_ARGS__);
    MPI_QUERIES(DECLARE)
#undef DECLARE
};

extern struct library mpi;

/* Learns of the MPI whose MPI_Init is `init`. If it cannot be traced, leaves a note. */
bool library_open(const void *init);

/* Guards every table of the plug-in. */
void library_lock_slowly(void);
extern _Atomic bool library_is_locked;

static inline void library_lock(void)
{
    if (mpi.has_threads)
        library_lock_slowly();
}

static inline void library_unlock(void)
{
    atomic_store_explicit(&library_is_locked, false, memory_order_release);
}

/* A 32-bit handle arrives with anything in the upper half of its register. */
static inline mpi_word handle_of(mpi_word argument)
{
    return mpi.abi.is_mpich ? (uint32_t)argument : argument;
}

static inline mpi_word handle_at(mpi_word array, size_t index)
{
    return mpi.abi.is_mpich ? ((const uint32_t *)array)[index] : ((const mpi_word *)array)[index];
}

static inline uint64_t library_bytes(int64_t count, mpi_word type)
{
    int64_t size = 0;

    /* With a count of 0 the type may be null, and asking its size would be fatal. */
    if (count > 0)
        mpi.Type_size_x(type, &size);
    return size > 0 ? (uint64_t)count * (uint64_t)size : 0;
}

static inline struct status library_status(mpi_word array, size_t index)
{
    return mpi.abi.is_mpich ? status_of_mpich((const struct mpich_status *)array + index)
                            : status_of_open_mpi((const struct open_mpi_status *)array + index);
}
