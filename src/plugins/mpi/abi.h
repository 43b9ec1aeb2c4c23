/* The two ABIs: Open MPI's, and MPICH's, which Intel MPI, MVAPICH and Cray MPICH share. */
#pragma once

#include "base/common.h"

#define ABI_ANY_TAG (-1)
#define ABI_UNDEFINED (-32766)
#define ABI_THREAD_MULTIPLE 3
#define ABI_DIST_GRAPH 3
#define ABI_MOST_VERSION_TEXT 8192

struct abi {
    bool is_mpich;
    int any_source, proc_null, root, cartesian, graph;
    uintptr_t in_place, status_ignore;
    uintptr_t world, self, comm_null, no_op; /* Open MPI's are the addresses of its variables */
};

#define ABI_OF_OPEN_MPI \
    { \
        .any_source = -1, .proc_null = -2, .root = -4, .cartesian = 1, .graph = 2, .in_place = 1 \
    }
#define ABI_OF_MPICH \
    { \
        .is_mpich = true, .any_source = -2, .proc_null = -1, .root = -3, .cartesian = 2, \
        .graph = 1, .in_place = UINTPTR_MAX, .status_ignore = 1, .world = 0x44000000, \
        .self = 0x44000001, .comm_null = 0x04000000, .no_op = 0x5800000e \
    }

struct open_mpi_status {
    int source, tag, error, cancelled;
    size_t bytes;
};

struct mpich_status {
    uint32_t low_bytes, high_bytes_and_cancelled;
    int source, tag, error;
};

/* Room for either. */
typedef struct open_mpi_status any_status;

struct status {
    int source, tag;
    uint64_t bytes;
    bool is_cancelled;
};

static inline struct status status_of_open_mpi(const struct open_mpi_status *status)
{
    return (struct status){status->source, status->tag, status->bytes, status->cancelled};
}

static inline struct status status_of_mpich(const struct mpich_status *status)
{
    uint64_t high = status->high_bytes_and_cancelled;

    return (struct status){status->source, status->tag, high >> 1 << 32 | status->low_bytes,
                           high & 1};
}
