/* What the stand-in for rocprofiler-sdk gives the stand-in for HIP, in place of wrapped tables. */
#pragma once

#include "plugins/rocm/rocprofiler_abi.h"

enum standin_agent { STANDIN_CPU, STANDIN_FIRST_GPU, STANDIN_SECOND_GPU };

/* Kinds and operations are given by name. */
struct standin_hooks {
    void (*call)(const char *kind, const char *operation, uint32_t phase, void *payload,
                 uint64_t *kept);
    /* The SDK fills in the `struct rocp_work` that the record begins with. */
    void (*enqueue)(const char *kind, const char *operation, struct rocp_work *record,
                    int64_t delay_ns, uint64_t duration_ns);
    uint64_t (*agent)(enum standin_agent agent);
    void (*drop)(uint64_t records);
    void (*wait_for_flush)(void);
};

/* Leaves the SDK's hooks in `tables`, if there is a tool. */
int rocprofiler_register_library_api_table(const char *name, void *import, uint32_t version,
                                           void **tables, uint64_t count, void *id);
