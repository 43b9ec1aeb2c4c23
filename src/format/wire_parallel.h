/* Which parallel runtimes the user wants traced, and how. A part of struct wire_settings. */
#pragma once

#include <limits.h>

#include "base/common.h"

enum parallel_source {
    PARALLEL_MPI,
    PARALLEL_OPENMP,
    PARALLEL_KOKKOS,
    PARALLEL_SHMEM,
    PARALLEL_UCX,
    PARALLEL_LOCK_WAITS, /* a lock of any kind, but only when another thread holds it */
    PARALLEL_MUTEXES,    /* every call; so too the next two */
    PARALLEL_RW_LOCKS,
    PARALLEL_SPIN_LOCKS,
    PARALLEL_BARRIERS,
    PARALLEL_JOINS,
    PARALLEL_SOURCE_COUNT
};

struct wire_parallel {
    uint32_t sources; /* a set of `enum parallel_source`, less the categories that are left out */
    uint32_t kokkos_name_length_max; /* 0 is no limit */
    uint32_t kokkos_deep_copy, kokkos_kernel_logger;
    char kokkos_prefix[128];
    char kokkos_tool[PATH_MAX];
    char shmem_permit_list[2048], shmem_reject_list[2048]; /* separated by commas */
};

static inline bool wire_parallel_wants(const struct wire_parallel *parallel,
                                       enum parallel_source source)
{
    return parallel->sources >> source & 1;
}
