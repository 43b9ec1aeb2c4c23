/*
 * The counters of rocprofiler-sdk 1.x: its catalog, device counting, dispatch counting and SPM. The
 * plug-in and devices/amd share it. tests/programs/rocprofiler_counters_layout.cpp compares it with
 * AMD's headers.
 */
#pragma once

#include "plugins/rocm/rocprofiler_abi.h"

enum {
    ROCP_NOT_IMPLEMENTED = 17,
    ROCP_INCOMPATIBLE_ABI = 18,
    ROCP_NOT_VALID_FOR_AGENT = 20,
    ROCP_OUT_OF_RESOURCES = 29,
    ROCP_EXCEEDS_HW_LIMIT = 38,
    ROCP_ARCH_NOT_SUPPORTED = 39,
    ROCP_PERMISSION_DENIED = 40,
    ROCP_COUNTER_INFO_VERSION_0 = 1,
    ROCP_SPM_INTERVAL_CYCLES = 1,
    ROCP_SPM_DATA = 1,
    ROCP_SPM_DATA_LOST = 2,
    ROCP_SPM_DISPATCH_END = 4,
};

/* The same memory as a `struct rocp_agent`, for the fields that only counting reads. */
struct rocp_agent_identity {
    uint64_t size;
    uint32_t unread_a[24];
    uint16_t vendor, device;
    uint32_t unread_b[47];
    uint64_t unique_id;
};

/* The SDK fills it in, so it is whole. */
struct rocp_counter {
    uint64_t id;
    const char *name, *description, *block, *expression;
    uint8_t is_constant : 1, is_derived : 1;
};

/* It comes in arrays, so it is whole. */
struct rocp_dimension {
    const char *name;
    size_t size;
    uint64_t id;
};

/* One hardware instance of one counter. It comes in arrays, so it is whole. */
struct rocp_count {
    uint64_t instance;
    double value;
    uint64_t dispatch, kept, agent;
};

struct rocp_dispatch_info {
    uint64_t size, agent, queue, kernel, dispatch, unread[11];
};

/* Passed by value, so it is whole. */
struct rocp_counted_dispatch {
    uint64_t size, correlation, external, start, end;
    struct rocp_dispatch_info info;
};

struct rocp_spm_dispatch {
    uint64_t size, correlation, external;
    struct rocp_dispatch_info info;
};

struct rocp_spm_count {
    uint64_t size, dispatch, instance, agent, timestamp;
    double value;
};

struct rocp_spm_parameter {
    uint64_t size;
    uint32_t type;
    uint64_t value;
};

struct rocp_spm_range {
    uint64_t size;
    uint32_t type;
    uint64_t least, most;
};

typedef struct rocp_tool *rocp_configure(uint32_t version, const char *version_text,
                                         uint32_t priority, struct rocp_client *client);
typedef int rocp_on_counters(uint64_t agent, uint64_t *counters, size_t count, void *data);
typedef int rocp_on_dimensions(uint64_t counter, const struct rocp_dimension *dimensions,
                               size_t count, void *data);
typedef int rocp_set_config(uint64_t context, uint64_t config);
typedef void rocp_on_device_start(uint64_t context, uint64_t agent, rocp_set_config *set,
                                  void *data);
typedef void rocp_on_dispatch(struct rocp_counted_dispatch dispatch, uint64_t *config,
                              uint64_t *kept, void *data);
typedef void rocp_on_counts(struct rocp_counted_dispatch dispatch, struct rocp_count *counts,
                            size_t count, uint64_t kept, void *data);
typedef void rocp_on_spm_dispatch(const struct rocp_spm_dispatch *dispatch, uint64_t *config,
                                  uint64_t *kept, void *data);
typedef void rocp_on_spm_counts(const struct rocp_spm_dispatch *dispatch,
                                const struct rocp_spm_count **counts, size_t count, int flags,
                                uint64_t kept, void *data);
typedef int rocp_on_spm_ranges(const struct rocp_spm_range **ranges, size_t count, void *data);

/* X(result, name after "rocprofiler_", parameters) */
#define ROCP_COUNTER_FUNCTIONS(X) \
    X(int, iterate_agent_supported_counters, uint64_t, rocp_on_counters *, void *) \
    X(int, query_counter_info, uint64_t, uint32_t, void *) \
    X(int, iterate_counter_dimensions, uint64_t, rocp_on_dimensions *, void *) \
    X(int, query_record_counter_id, uint64_t, uint64_t *) \
    X(int, query_record_dimension_position, uint64_t, uint64_t, size_t *) \
    X(int, create_counter_config, uint64_t, uint64_t *, size_t, uint64_t *)

#define ROCP_DEVICE_COUNTING_FUNCTIONS(X) \
    X(int, force_configure, rocp_configure *) \
    X(int, stop_context, uint64_t) \
    X(int, configure_device_counting_service, uint64_t, uint64_t, uint64_t, \
      rocp_on_device_start *, void *) \
    X(int, sample_device_counting_service, uint64_t, uint64_t, uint32_t, struct rocp_count *, \
      size_t *)

#define ROCP_VERSION_FUNCTION(X) X(int, get_version, uint32_t *, uint32_t *, uint32_t *)

#define ROCP_DISPATCH_COUNTING_FUNCTIONS(X) \
    X(int, configure_callback_dispatch_counting_service, uint64_t, rocp_on_dispatch *, void *, \
      rocp_on_counts *, void *)

/* From SDK 1.3.2 on. */
#define ROCP_SPM_FUNCTIONS(X) \
    X(int, spm_query_agent_configurations, uint64_t, rocp_on_spm_ranges *, void *) \
    X(int, spm_iterate_agent_supported_counters, uint64_t, rocp_on_counters *, void *) \
    X(int, spm_create_counter_config, uint64_t, uint64_t *, size_t, struct rocp_spm_parameter **, \
      size_t, uint64_t *) \
    X(int, spm_configure_callback_dispatch_service, uint64_t, rocp_on_spm_dispatch *, void *, \
      rocp_on_spm_counts *, void *)

struct rocp_counter_functions {
#define X(result, name, ...) result (*name)(__VA_ARGS__);
    ROCP_COUNTER_FUNCTIONS(X)
    ROCP_DEVICE_COUNTING_FUNCTIONS(X)
    ROCP_DISPATCH_COUNTING_FUNCTIONS(X)
    ROCP_SPM_FUNCTIONS(X)
    ROCP_VERSION_FUNCTION(X)
#undef X
};

/* The dimensions of a counter's hardware instances. */
struct rocp_shape {
    struct rocp_dimension dimensions[8];
    size_t count, instances;
};

/* For iterate_counter_dimensions. If it is not called, the driver does not know the counter. */
static inline int rocp_take_shape(uint64_t counter, const struct rocp_dimension *dimensions,
                                  size_t count, void *data)
{
    struct rocp_shape *shape = (struct rocp_shape *)data;

    (void)counter;
    shape->instances = 1;
    for (shape->count = 0; shape->count < count && shape->count < 8; shape->count++) {
        shape->dimensions[shape->count] = dimensions[shape->count];
        shape->instances *= dimensions[shape->count].size;
    }
    return ROCP_OK;
}

/* The number of a record's instance, with the first dimension fastest. SIZE_MAX if it has none. */
static inline size_t rocp_instance_number(const struct rocp_counter_functions *sdk,
                                          const struct rocp_shape *shape, uint64_t instance)
{
    size_t number = 0, position = 0;

    for (size_t i = shape->count; i-- > 0;) {
        if (sdk->query_record_dimension_position(instance, shape->dimensions[i].id, &position) ||
            position >= shape->dimensions[i].size)
            return SIZE_MAX;
        number = number * shape->dimensions[i].size + position;
    }
    return number;
}
