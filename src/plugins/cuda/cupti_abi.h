/*
 * The part of CUPTI's interface that we use, declared here so that the plug-in builds without CUDA.
 * Records grow at their ends; these leading fields are the same in CUPTI 12 and 13. A test compares
 * them with NVIDIA's headers where those are installed.
 */
#pragma once

#include "base/common.h"

enum { CUPTI_OK = 0 };
enum { CUPTI_VERSION_12 = 18, CUPTI_VERSION_14 = 140000 };
enum {
    ACTIVITY_COPY = 1,
    ACTIVITY_SET = 2,
    ACTIVITY_KERNEL = 10,
    ACTIVITY_PEER_COPY = 22,
    ACTIVITY_MEMORY = 49
};
enum { MEMORY_ALLOCATED = 1, MEMORY_RELEASED = 2 };
enum { MEMORY_PAGEABLE = 1, MEMORY_PINNED = 2, MEMORY_MANAGED = 5 };
enum { ATTRIBUTE_ZEROED_BUFFERS = 5 };
enum { DEVICE_PCI_BUS = 33, DEVICE_PCI_SLOT = 34, DEVICE_PCI_DOMAIN = 50 };
enum { DOMAIN_DRIVER = 1, DOMAIN_RUNTIME = 2 };
enum { SITE_ENTER = 0, SITE_EXIT = 1 };
enum { FLUSH_COMPLETE = 0, FLUSH_FORCED = 1 };

struct cupti_kernel {
    uint32_t kind, unused_configuration[3];
    uint64_t start, end, completed;
    uint32_t device, context, stream;
    int32_t grid[3], block[3];
    uint32_t static_shared, dynamic_shared, local_per_thread, unused_local, correlation;
    int64_t grid_id;
    const char *name;
    uint64_t unused_launch[7];
    uint32_t channel;
};

/* Copies and memsets begin alike. */
struct cupti_transfer {
    uint32_t kind;
    uint8_t direction, source_kind, target_kind, unused; /* a memset has its value here */
    uint64_t bytes, start, end;
    uint32_t device, context, stream;
    union {
        struct {
            uint32_t correlation, unused_graph[7], channel;
        };
        struct {
            uint32_t source, source_context, target, target_context;
            uint32_t correlation, unused_graph[5], channel;
        } peer;
    };
};

struct cupti_memory {
    uint32_t kind, operation, memory_kind, correlation;
    uint64_t address, bytes, time, unused_caller;
    uint32_t process, device, context, stream;
};

struct cupti_call {
    uint32_t site;
    const char *function;
    const void *parameters;
    void *result;
    const char *symbol;
    void *context;
    uint32_t context_id;
    uint64_t *scratch;
    uint32_t correlation;
};

typedef void cupti_on_call(void *user, uint32_t domain, uint32_t id, const struct cupti_call *call);
typedef void cupti_give_buffer(uint8_t **buffer, size_t *size, size_t *most_records);
typedef void cupti_take_buffer(void *context, uint32_t stream, uint8_t *buffer, size_t size,
                               size_t used);

#define CUPTI_FUNCTIONS(X) \
    X(GetResultString, int, const char **) \
    X(GetVersion, uint32_t *) \
    X(Unsubscribe, void *) \
    X(Subscribe, void **, cupti_on_call *, void *) \
    X(EnableCallback, uint32_t, void *, uint32_t, uint32_t) \
    X(GetCallbackName, uint32_t, uint32_t, const char **) \
    X(ActivityRegisterCallbacks, cupti_give_buffer *, cupti_take_buffer *) \
    X(ActivityRegisterTimestampCallback, uint64_t (*)(void)) \
    X(ActivityEnable, uint32_t) \
    X(ActivityDisable, uint32_t) \
    X(ActivitySetAttribute, uint32_t, size_t *, void *) \
    X(ActivityFlushAll, uint32_t) \
    X(ActivityGetNextRecord, uint8_t *, size_t, const uint32_t **) \
    X(ActivityGetNumDroppedRecords, void *, uint32_t, size_t *)

struct cupti {
#define X(name, ...) int (*name)(__VA_ARGS__);
    CUPTI_FUNCTIONS(X)
#undef X
};
