/*
 * The part of CUPTI's interface that we use, declared here so that the plug-in builds without CUDA.
 * Records grow at their ends; these leading fields are the same in CUPTI 12 and 13. A test compares
 * them with NVIDIA's headers where those are installed.
 */
#pragma once

#include "base/common.h"

enum { CUPTI_OK = 0 };
enum { ACTIVITY_COPY = 1, ACTIVITY_SET = 2, ACTIVITY_KERNEL = 10, ACTIVITY_PEER_COPY = 22 };
enum { DOMAIN_DRIVER = 1, DOMAIN_RUNTIME = 2 };
enum { SITE_ENTER = 0, SITE_EXIT = 1 };
enum { FLUSH_COMPLETE = 0, FLUSH_FORCED = 1 };

struct cupti_kernel {
    uint32_t kind, unused_configuration[3];
    uint64_t start, end, completed;
    uint32_t device, context, stream;
    int32_t grid[3], block[3];
    uint32_t unused_memory[4], correlation;
    int64_t grid_id;
    const char *name;
};

/* Copies and memsets begin alike. */
struct cupti_transfer {
    uint32_t kind;
    uint8_t direction, unused[3];
    uint64_t bytes, start, end;
    uint32_t device, context, stream;
    union {
        uint32_t correlation;
        struct {
            uint32_t unused_ends[4], correlation;
        } peer;
    };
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
    X(Subscribe, void **, cupti_on_call *, void *) \
    X(EnableCallback, uint32_t, void *, uint32_t, uint32_t) \
    X(GetCallbackName, uint32_t, uint32_t, const char **) \
    X(ActivityRegisterCallbacks, cupti_give_buffer *, cupti_take_buffer *) \
    X(ActivityRegisterTimestampCallback, uint64_t (*)(void)) \
    X(ActivityEnable, uint32_t) \
    X(ActivityFlushAll, uint32_t) \
    X(ActivityGetNextRecord, uint8_t *, size_t, const uint32_t **) \
    X(ActivityGetNumDroppedRecords, void *, uint32_t, size_t *)

struct cupti {
#define X(name, ...) int (*name)(__VA_ARGS__);
    CUPTI_FUNCTIONS(X)
#undef X
};
