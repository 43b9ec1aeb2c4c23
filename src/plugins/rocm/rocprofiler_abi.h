/*
 * What we use of rocprofiler-sdk 1.x, declared here so that a build needs no ROCm. A struct ends at
 * the last field that we read. tests/programs/rocprofiler_layout.cpp compares all with AMD's
 * headers.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define ROCP_KNOWN_MAJOR 1

enum {
    ROCP_OK = 0,
    ROCP_PHASE_ENTER = 1, /* also the loading of a code object */
    ROCP_PHASE_EXIT = 2,
    ROCP_CATEGORY_TRACING = 1,
    ROCP_BUFFER_LOSSLESS = 2,
    ROCP_AGENT_VERSION_0 = 1,
    ROCP_AGENT_GPU = 2,
    ROCP_LIBRARY_SDK = 1,
};

/* The SDK's handles and its user data are one word each, and are passed as one. */
struct rocp_client {
    size_t size;
    const char *name;
};

struct rocp_tool {
    size_t size;
    int (*initialize)(void *finalize_early, void *data);
    void (*finalize)(void *data);
    void *data;
};

struct rocp_agent {
    uint64_t size, id;
    uint32_t type, unread_a[22];
    uint32_t location, domain, unread_b[33];
    const char *architecture, *vendor, *product, *model;
    uint32_t node;
    int32_t logical_node, number; /* the last counts agents of its type */
};

/* Passed by value, so it is whole. */
struct rocp_call {
    uint64_t context, thread, correlation, external, ancestor;
    uint32_t kind;
    int32_t operation;
    uint32_t phase;
    void *payload;
};

/* Of a HIP or RCCL call; call_layouts.h says what is where. */
struct rocp_arguments {
    uint64_t size;
    unsigned char bytes[];
};

/* Of the RCCL calls that make or end communicators. */
struct rocp_communicator_call {
    uint64_t size;
    union {
        const uint64_t *made;
        uint64_t communicator;
    };
    int ranks;
};

struct rocp_all_to_all_v {
    uint64_t size, unread_a[4];
    const size_t *received_counts, *unread_b;
    uint32_t type;
    uint64_t communicator;
};

struct rocp_marker {
    uint64_t size;
    union {
        const char *message;
        uint64_t range, thread;
    };
    uint64_t second_argument, result;
};

struct rocp_kernel_symbol {
    uint64_t size, kernel, code_object;
    const char *name;
};

struct rocp_allocation {
    uint64_t size, start, end, agent, address, bytes;
};

struct rocp_scratch {
    uint64_t size, agent, queue;
    uint32_t flags, event;
    uint64_t dispatch, bytes;
};

struct rocp_header {
    uint32_t category, kind;
    void *payload;
};

/* How the buffered records of kernels and of copies begin. */
struct rocp_work {
    uint64_t size;
    uint32_t kind;
    int32_t operation;
    uint64_t correlation, external, thread, start, end;
};

struct rocp_dispatch {
    struct rocp_work work;
    uint64_t info_size, agent, queue, kernel, dispatch;
    uint32_t private_bytes, group_bytes, workgroup[3], grid[3]; /* the grid is in work-items */
};

struct rocp_copy {
    struct rocp_work work;
    uint64_t to_agent, from_agent, bytes;
};

typedef void rocp_on_call(struct rocp_call call, uint64_t *kept, void *data);
typedef void rocp_on_records(uint64_t context, uint64_t buffer, struct rocp_header **headers,
                             size_t count, void *data, uint64_t dropped);
typedef int rocp_on_request(uint64_t thread, uint64_t context, uint32_t kind, int32_t operation,
                            uint64_t correlation, uint64_t *external, void *data);
typedef int rocp_on_agents(uint32_t version, const void **agents, size_t count, void *data);
typedef void rocp_on_thread(uint32_t library, void *data);
typedef int rocp_on_operation(uint32_t kind, int32_t operation, void *data);
typedef int rocp_on_argument(uint32_t kind, int32_t operation, uint32_t number, const void *address,
                             int32_t indirections, const char *type, const char *name,
                             const char *value, int32_t dereferences, void *data);
typedef int rocp_kind_name(uint32_t kind, const char **name, uint64_t *length);
typedef int rocp_operation_name(uint32_t kind, int32_t operation, const char **name,
                                uint64_t *length);

/* X(result, name after "rocprofiler_", parameters) */
#define ROCP_FUNCTIONS(X) \
    X(const char *, get_status_string, int) \
    X(int, get_timestamp, uint64_t *) \
    X(int, create_context, uint64_t *) \
    X(int, start_context, uint64_t) \
    X(int, create_buffer, uint64_t, size_t, size_t, uint32_t, rocp_on_records *, void *, \
      uint64_t *) \
    X(int, flush_buffer, uint64_t) \
    X(int, at_internal_thread_create, rocp_on_thread *, rocp_on_thread *, int, void *) \
    X(int, query_available_agents, uint32_t, rocp_on_agents *, size_t, void *) \
    X(int, configure_callback_tracing_service, uint64_t, uint32_t, const int32_t *, size_t, \
      rocp_on_call *, void *) \
    X(int, configure_buffer_tracing_service, uint64_t, uint32_t, const int32_t *, size_t, \
      uint64_t) \
    X(int, configure_external_correlation_id_request_service, uint64_t, const uint32_t *, size_t, \
      rocp_on_request *, void *) \
    X(int, query_callback_tracing_kind_name, uint32_t, const char **, uint64_t *) \
    X(int, query_buffer_tracing_kind_name, uint32_t, const char **, uint64_t *) \
    X(int, query_external_correlation_id_request_kind_name, uint32_t, const char **, uint64_t *) \
    X(int, query_callback_tracing_kind_operation_name, uint32_t, int32_t, const char **, \
      uint64_t *) \
    X(int, query_buffer_tracing_kind_operation_name, uint32_t, int32_t, const char **, uint64_t *) \
    X(int, iterate_callback_tracing_kind_operations, uint32_t, rocp_on_operation *, void *) \
    X(int, iterate_callback_tracing_kind_operation_args, struct rocp_call, rocp_on_argument *, \
      int32_t, void *)

struct rocp_functions {
#define X(result, name, ...) result (*name)(__VA_ARGS__);
    ROCP_FUNCTIONS(X)
#undef X
};

/* Kinds and operations are numbered anew in some releases, so we find them by name. 0 if absent. */
static inline uint32_t rocp_find_kind(rocp_kind_name *query, const char *wanted)
{
    for (uint32_t kind = 1; kind < 256; kind++) {
        const char *name = NULL;

        if (query(kind, &name, NULL) == ROCP_OK && name && !__builtin_strcmp(name, wanted))
            return kind;
    }
    return 0;
}
