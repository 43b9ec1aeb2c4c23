/* Kokkos's interface for tools: it finds each of these by name. */
#pragma once

#include "base/common.h"

/* From this version of the interface on, an execution space's id tells its device. */
#define KOKKOS_DEVICES_VERSION 20210623
#define KOKKOS_TYPE_OF(id) ((id) >> 24)
#define KOKKOS_DEVICE_OF(id) ((id) >> 17 & 0x7f)
/* CUDA, HIP, OpenMP target, SYCL and OpenACC. */
#define KOKKOS_GPU_TYPES (1U << 2 | 1U << 3 | 1U << 4 | 1U << 7 | 1U << 8)

struct kokkos_space {
    char name[64];
};

struct kokkos_tool_settings {
    bool requires_global_fencing;
    bool padding[255];
};

EXPORT void kokkosp_init_library(int order, uint64_t version, uint32_t device_count, void *devices);
EXPORT void kokkosp_request_tool_settings(uint32_t count, struct kokkos_tool_settings *settings);
EXPORT void kokkosp_begin_parallel_for(const char *label, uint32_t space, uint64_t *id);
EXPORT void kokkosp_begin_parallel_reduce(const char *label, uint32_t space, uint64_t *id);
EXPORT void kokkosp_begin_parallel_scan(const char *label, uint32_t space, uint64_t *id);
EXPORT void kokkosp_begin_fence(const char *label, uint32_t space, uint64_t *id);
EXPORT void kokkosp_end_parallel_for(uint64_t id);
EXPORT void kokkosp_end_parallel_reduce(uint64_t id);
EXPORT void kokkosp_end_parallel_scan(uint64_t id);
EXPORT void kokkosp_end_fence(uint64_t id);
EXPORT void kokkosp_push_profile_region(const char *label);
EXPORT void kokkosp_pop_profile_region(void);
EXPORT void kokkosp_create_profile_section(const char *label, uint32_t *id);
EXPORT void kokkosp_start_profile_section(uint32_t id);
EXPORT void kokkosp_stop_profile_section(uint32_t id);
EXPORT void kokkosp_destroy_profile_section(uint32_t id);
EXPORT void kokkosp_profile_event(const char *label);
EXPORT void kokkosp_allocate_data(struct kokkos_space space, const char *label, const void *address,
                                  uint64_t bytes);
EXPORT void kokkosp_deallocate_data(struct kokkos_space space, const char *label,
                                    const void *address, uint64_t bytes);
EXPORT void kokkosp_begin_deep_copy(struct kokkos_space to_space, const char *to_label,
                                    const void *to, struct kokkos_space from_space,
                                    const char *from_label, const void *from, uint64_t bytes);
EXPORT void kokkosp_end_deep_copy(void);
