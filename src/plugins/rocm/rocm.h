/* What the files of the ROCm plug-in share. */
#pragma once

#include <pthread.h>

#include "plugins/forward/word_map.h"
#include "plugins/rocm/rocprofiler_abi.h"
#include "runtime/plugin.h"

extern const struct sonde_runtime *runtime;
extern struct rocp_functions sdk;
/* Guards every map and the clock. It is held over a fork, and never over a call of the SDK. */
extern pthread_mutex_t rocm_lock;

static inline bool is_wanted(enum gpu_domain domain)
{
    return wire_gpu_wants(&runtime->settings->gpu, domain);
}

/* sdk.c. Whatever fails there leaves a note in the report. */
bool sdk_load(const void *caller);
/* NULL, and no note, if the SDK has no such function. */
void *sdk_find(const char *name);
bool sdk_succeeded(int status, const char *action);
void sdk_note_refusal(int status, const char *what, const char *action, const char *fix);
uint32_t sdk_kind(rocp_kind_name *query, const char *name);
/* -1 if there is none. */
int32_t sdk_operation(rocp_operation_name *query, uint32_t kind, const char *name);
/* NULL if the SDK's record is shorter than what we read of it. */
const void *sdk_payload(const void *payload, size_t size);
void sdk_trace(uint64_t context, uint32_t kind, rocp_on_call *on_call, void *data);

/* id_map.c: from a handle to a word that is not 0. */
uint64_t id_map_get(struct word_map *map, uint64_t key);
uint64_t id_map_take(struct word_map *map, uint64_t key);
/* Gives the value that the key then has, which is an older one if it had one; 0 without memory. */
uint64_t id_map_add(struct word_map *map, uint64_t key, uint64_t value);

/* clock.c */
void clock_anchor(void);
uint64_t clock_to_tick(uint64_t sdk_ns);

/* The SDK's queues count from 0, which we keep for an unknown one. */
static inline uint64_t queue_number(uint64_t handle)
{
    return handle + 1;
}

/* agents.c */
bool agents_start(void);
/* GPU_NO_DEVICE for the host. */
uint32_t agents_device(uint64_t agent);
uint64_t agents_pci(uint64_t agent);
void agents_restart_alone(void);

/* host_memory.c. What was not added is pageable. */
void host_memory_add(uint64_t start, uint64_t bytes, enum gpu_host_memory kind);
void host_memory_remove(uint64_t start);
enum gpu_host_memory host_memory_at(uint64_t address);

/* launches.c */
enum { UNKNOWN_STREAM, DEFAULT_STREAM };

/* What a HIP call says that it copies or sets. It has no bytes if it says nothing. */
struct transfer {
    uint64_t bytes;
    enum gpu_operation operation;
    /* What each end is if it is the host's, which the work's record may be the first to tell. */
    enum gpu_host_memory source, target;
};

struct launch {
    uint64_t flow, tick; /* the tick and the transfer are 0 if they are no longer known */
    struct transfer transfer;
    uint32_t stream;
    bool is_hidden;
};

void launches_start(uint64_t context);
uint32_t launches_stream(uint64_t handle, bool is_per_thread);
/* The flow of the launch that this thread now begins, or 0 if it is within one already. */
uint64_t launches_enter(uint32_t stream, struct transfer transfer);
void launches_leave(void);
uint64_t launches_present_flow(void);
/* Of a record's external correlation id. */
struct launch launches_find(uint64_t external);
/* Up to `most` of the transfer's bytes that no record has yet. For the SDK's thread alone. */
uint64_t launches_take_bytes(const struct launch *launch, uint64_t most);
void launches_restart_alone(void);

/* communicators.c */
enum communicator_use {
    COMMUNICATOR_UNUSED,
    COMMUNICATOR_MAKES_ONE,
    COMMUNICATOR_MAKES_ALL,
    COMMUNICATOR_ENDS,
    COMMUNICATOR_EXCHANGES,
};

enum communicator_use communicators_use_of(const char *call);
void communicators_follow(enum communicator_use use, const struct rocp_call *call);
/* The elements that an ncclAllToAllv receives, and their type. 0 if its ranks are not known. */
uint64_t communicators_exchanged(const struct rocp_call *call, uint64_t *type);

void calls_start(uint64_t context);
void roctx_start(uint64_t context);
void memory_start(uint64_t context);
void work_start(uint64_t context);
void work_flush(void);

/* counts.c */
void counts_start(void);
/* For a kernel's slice, once. */
struct wire_dispatch counts_take_dispatch(uint64_t dispatch);

/* flusher.c */
void flusher_need(void);
void flusher_finish(void);
void flusher_restart_alone(void);
