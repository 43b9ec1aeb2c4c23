/* Numbers that the program, the recorder and the recording share. Never renumber them. */
#pragma once

#include <stdbool.h>

enum category {
    CATEGORY_USER = 0,
    CATEGORY_PROCESS = 1, /* metrics of a process */
    CATEGORY_GPU_API = 2,
    CATEGORY_GPU_KERNEL = 3,
    CATEGORY_GPU_COPY = 4,
    CATEGORY_PROGRESS = 5,
    CATEGORY_MEASURE = 6,         /* one of those in measures.h */
    CATEGORY_COUNTER = 7,         /* a CPU counter, named as the user named it */
    CATEGORY_NODE = 8,            /* metrics of the machine: its CPUs and network interfaces */
    CATEGORY_ARGUMENT = 9,        /* the name of an argument, or its text */
    CATEGORY_HOST = 10,           /* a patched function or loop */
    CATEGORY_COVERAGE = 11,       /* marks of a covered function or block */
    CATEGORY_GPU_DRIVER_API = 12, /* below the runtime's API: HSA, or CUDA's driver */
    CATEGORY_GPU_MARKER = 13,     /* ROCTx, NVTX */
    CATEGORY_COLLECTIVE = 14,     /* calls of RCCL or NCCL */
    CATEGORY_GPU_ALLOCATION = 15,
    CATEGORY_GPU_SCRATCH = 16,
    CATEGORY_GPU_METRIC = 17,
    CATEGORY_MPI = 18,
    CATEGORY_OPENMP = 19,
    CATEGORY_KOKKOS = 20,
    CATEGORY_PTHREAD = 21,
    CATEGORY_SHMEM = 22,
    CATEGORY_UCX = 23,
    CATEGORY_PYTHON = 24,
    CATEGORY_COUNT
};

static inline bool category_is_gpu_call(enum category category)
{
    return category == CATEGORY_GPU_API || category == CATEGORY_GPU_DRIVER_API;
}

static inline bool category_is_gpu_work(enum category category)
{
    return category == CATEGORY_GPU_KERNEL || category == CATEGORY_GPU_COPY;
}

static inline bool category_is_gpu_memory(enum category category)
{
    return category == CATEGORY_GPU_ALLOCATION || category == CATEGORY_GPU_SCRATCH;
}

/* What a process has used. Each is stored plus one, so that 0 means unknown. */
enum usage {
    USAGE_USER_NS = 0,
    USAGE_SYSTEM_NS = 1,
    USAGE_PEAK_MEMORY = 2,
    USAGE_MINOR_FAULTS = 3,
    USAGE_MAJOR_FAULTS = 4,
    USAGE_VOLUNTARY_SWITCHES = 5,
    USAGE_FORCED_SWITCHES = 6,
    USAGE_COUNT
};

enum sample_flag {
    SAMPLE_TRUNCATED = 1, /* the stack does not reach its thread's root */
    SAMPLE_WAITING = 2,   /* the weight is time off the CPU */
};

/* In a recording the value is a signed field, itself, a value's field, itself, or a label. */
enum argument_type {
    ARGUMENT_SIGNED = 0,
    ARGUMENT_UNSIGNED = 1,
    ARGUMENT_REAL = 2,
    ARGUMENT_POINTER = 3,
    ARGUMENT_TEXT = 4,
};
