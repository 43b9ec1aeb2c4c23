/*
 * A stand-in for librocprofiler-sdk.so 1.x, with the real one's traps. Its kinds have other numbers
 * than the real ones, and its clock can run fast. It aborts where the real one does.
 */
#include <assert.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "rocm.h"

/* Records are filled in as far as they matter, and most parameters do not. */
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

#define MOST_RECORDS 8192

static struct kind {
    const char *name, *operations[16];
    rocp_on_call *on_call;
    void *data;
    uint32_t chosen; /* a set of operations */
    bool is_buffered;
} kinds[] = {
    {"NONE"},
    {"RCCL_API",
     {"ncclGroupStart", "ncclAllReduce", "ncclSend", "ncclAllToAllv", "ncclCommInitRank",
      "ncclCommInitAll", "ncclCommDestroy"}},
    {"KERNEL_DISPATCH", {"KERNEL_DISPATCH_NONE", "KERNEL_DISPATCH_COMPLETE"}},
    {"MEMORY_COPY",
     {"MEMORY_COPY_NONE", "MEMORY_COPY_DEVICE_TO_DEVICE", "MEMORY_COPY_HOST_TO_HOST",
      "MEMORY_COPY_HOST_TO_DEVICE", "MEMORY_COPY_DEVICE_TO_HOST"}},
    {"HIP_RUNTIME_API",
     {"hipMalloc", "hipFree", "hipMemcpy", "hipMemset2D", "hipLaunchKernel", "hipGraphLaunch",
      "hipDeviceSynchronize", "hipMemset", "hipMemcpy2DAsync_spt", "hipMemcpyDtoH", "hipMemcpy3D",
      "hipHostMalloc", "hipHostRegister", "hipHostUnregister", "hipMallocManaged"}},
    {"HIP_COMPILER_API", {"__hipRegisterFatBinary"}},
    {"HSA_CORE_API", {"hsa_signal_store_screlease"}},
    {"HSA_AMD_EXT_API", {"hsa_amd_memory_async_copy"}},
    {"HSA_IMAGE_EXT_API"},
    {"HSA_FINALIZE_EXT_API"},
    {"MARKER_CORE_API",
     {"roctxRangeStop", "roctxRangeStartA", "roctxRangePop", "roctxRangePushA", "roctxMarkA"}},
    {"MARKER_CONTROL_API", {"roctxProfilerResume", "roctxProfilerPause"}},
    {"CODE_OBJECT", {"CODE_OBJECT_LOAD", "CODE_OBJECT_DEVICE_KERNEL_SYMBOL_REGISTER"}},
    {"MEMORY_ALLOCATION",
     {"MEMORY_ALLOCATION_FREE", "MEMORY_ALLOCATION_VMEM_FREE", "MEMORY_ALLOCATION_ALLOCATE",
      "MEMORY_ALLOCATION_VMEM_ALLOCATE"}},
    {"SCRATCH_MEMORY",
     {"SCRATCH_MEMORY_FREE", "SCRATCH_MEMORY_ALLOC", "SCRATCH_MEMORY_ASYNC_RECLAIM"}},
};

static enum { CONFIGURING, RUNNING, FINALIZED } state;
static struct rocp_tool *tool;
static uint64_t first_ns, first_handle, correlation, context_count;
static _Atomic uint64_t started_contexts;
static rocp_on_request *on_request;
static rocp_on_thread *before_thread, *after_thread;

static struct {
    rocp_on_records *on_records;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool is_due;
    size_t watermark, used, count;
    uint64_t dropped;
    struct rocp_header headers[MOST_RECORDS], *pointers[MOST_RECORDS];
} buffer;

static uint64_t variable(const char *name, uint64_t otherwise)
{
    const char *text = getenv(name);

    return text ? strtoull(text, NULL, 10) : otherwise;
}

int rocprofiler_get_timestamp(uint64_t *ns)
{
    struct timespec now;

    clock_gettime(CLOCK_BOOTTIME, &now);
    *ns = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
    first_ns = first_ns ? first_ns : *ns;
    *ns += (*ns - first_ns) * variable("STANDIN_DRIFT_PERCENT", 0) / 100;
    return ROCP_OK;
}

int rocprofiler_get_version(uint32_t *major, uint32_t *minor, uint32_t *patch)
{
    uint32_t version = (uint32_t)variable("STANDIN_VERSION", 10000);

    *major = version / 10000;
    *minor = version / 100 % 100;
    *patch = version % 100;
    return ROCP_OK;
}

const char *rocprofiler_get_status_string(int status)
{
    return status ? "refused by the stand-in" : "Success";
}

static int kind_name(uint32_t kind, const char **name, uint64_t *length)
{
    if (kind >= COUNT(kinds))
        return FAILS;
    *name = kinds[kind].name;
    return ROCP_OK;
}

static int operation_name(uint32_t kind, int32_t operation, const char **name, uint64_t *length)
{
    if (kind >= COUNT(kinds) || (size_t)operation >= COUNT(kinds->operations))
        return FAILS;
    *name = kinds[kind].operations[operation];
    return *name ? ROCP_OK : FAILS;
}

#define SAME_AS(function) __attribute__((alias(#function)))
rocp_kind_name rocprofiler_query_callback_tracing_kind_name SAME_AS(kind_name);
rocp_kind_name rocprofiler_query_buffer_tracing_kind_name SAME_AS(kind_name);
rocp_kind_name rocprofiler_query_external_correlation_id_request_kind_name SAME_AS(kind_name);
rocp_operation_name rocprofiler_query_callback_tracing_kind_operation_name SAME_AS(operation_name);
rocp_operation_name rocprofiler_query_buffer_tracing_kind_operation_name SAME_AS(operation_name);

int rocprofiler_iterate_callback_tracing_kind_operations(uint32_t kind, rocp_on_operation *visit,
                                                         void *data)
{
    for (int32_t i = 0; kinds[kind].operations[i] && !visit(kind, i, data);)
        i++;
    return ROCP_OK;
}

int rocprofiler_iterate_callback_tracing_kind_operation_args(struct rocp_call call,
                                                             rocp_on_argument *visit, int32_t depth,
                                                             void *data)
{
    return visit(call.kind, call.operation, 0, call.payload, 1, "void*", "first", "0x10", 0, data);
}

/* Handles differ from run to run. */
uint64_t standin_agent_handle(unsigned agent)
{
    first_handle = first_handle ? first_handle : (uint64_t)getpid() * 7;
    return first_handle + agent;
}

bool standin_is_configuring(void)
{
    return state == CONFIGURING;
}

bool standin_is_started(uint64_t context)
{
    return started_contexts >> (context - first_handle) & 1;
}

/* The first context is the one that traces. */
int rocprofiler_create_context(uint64_t *context)
{
    if (*context || state != CONFIGURING || getenv("STANDIN_REFUSES"))
        return FAILS;
    *context = first_handle + context_count++;
    return ROCP_OK;
}

/* A context is active even if its counters fail to start, and then a second start does nothing. */
static int switch_context(uint64_t context, bool is_on)
{
    if (context - first_handle >= context_count)
        return FAILS;
    if (standin_is_started(context) == is_on)
        return ROCP_OK;
    started_contexts ^= 1ULL << (context - first_handle);
    return standin_switch_device_counting(context, is_on);
}

int rocprofiler_start_context(uint64_t context)
{
    return switch_context(context, true);
}

int rocprofiler_stop_context(uint64_t context)
{
    return switch_context(context, false);
}

int rocprofiler_configure_callback_tracing_service(uint64_t context, uint32_t kind,
                                                   const int32_t *operations, size_t count,
                                                   rocp_on_call *on_call, void *data)
{
    if (state != CONFIGURING || kinds[kind].on_call)
        return FAILS;
    kinds[kind].on_call = on_call;
    kinds[kind].data = data;
    kinds[kind].chosen = count ? 0 : UINT32_MAX;
    while (count--)
        kinds[kind].chosen |= 1U << operations[count];
    return ROCP_OK;
}

int rocprofiler_configure_buffer_tracing_service(uint64_t context, uint32_t kind,
                                                 const int32_t *operations, size_t count,
                                                 uint64_t id)
{
    kinds[kind].is_buffered = state == CONFIGURING && id == first_handle;
    return kinds[kind].is_buffered ? ROCP_OK : FAILS;
}

int rocprofiler_configure_external_correlation_id_request_service(uint64_t context,
                                                                  const uint32_t *wanted,
                                                                  size_t count,
                                                                  rocp_on_request *ask, void *data)
{
    on_request = ask;
    return ROCP_OK;
}

int rocprofiler_at_internal_thread_create(rocp_on_thread *before, rocp_on_thread *after,
                                          int libraries, void *data)
{
    before_thread = before;
    after_thread = after;
    return ROCP_OK;
}

/* Records come on the SDK's own thread, with the drops so far, and are gone after the call. */
static void *deliver(void *unused)
{
    pthread_mutex_lock(&buffer.lock);
    for (;;) {
        while (!buffer.is_due)
            pthread_cond_wait(&buffer.changed, &buffer.lock);
        if (buffer.count)
            buffer.on_records(first_handle, first_handle, buffer.pointers, buffer.count, NULL,
                              buffer.dropped);
        while (buffer.count)
            free(buffer.headers[--buffer.count].payload);
        buffer.used = 0;
        buffer.is_due = false;
        pthread_cond_broadcast(&buffer.changed);
    }
    return unused;
}

/* Also in a forked child, which keeps the records that its parent had not flushed. */
static void start_thread(void)
{
    pthread_t thread;

    pthread_mutex_init(&buffer.lock, NULL);
    pthread_cond_init(&buffer.changed, NULL);
    if (before_thread)
        before_thread(ROCP_LIBRARY_SDK, NULL);
    pthread_create(&thread, NULL, deliver, NULL);
    if (after_thread)
        after_thread(ROCP_LIBRARY_SDK, NULL);
}

static void lock(void)
{
    pthread_mutex_lock(&buffer.lock);
}

static void unlock(void)
{
    pthread_mutex_unlock(&buffer.lock);
}

int rocprofiler_create_buffer(uint64_t context, size_t size, size_t watermark, uint32_t policy,
                              rocp_on_records *on_records, void *data, uint64_t *id)
{
    buffer.on_records = on_records;
    buffer.watermark = watermark;
    *id = first_handle;
    start_thread();
    pthread_atfork(lock, unlock, start_thread);
    return ROCP_OK;
}

int rocprofiler_flush_buffer(uint64_t id)
{
    assert(state != FINALIZED);
    lock();
    buffer.is_due = true;
    pthread_cond_broadcast(&buffer.changed);
    while (buffer.is_due)
        pthread_cond_wait(&buffer.changed, &buffer.lock);
    unlock();
    return ROCP_OK;
}

static int32_t operation_of(uint32_t kind, const char *name)
{
    int32_t operation = 0;

    while (strcmp(kinds[kind].operations[operation], name) != 0)
        operation++;
    return operation;
}

static void call(const char *kind_text, const char *name, uint32_t phase, void *payload,
                 uint64_t *kept)
{
    uint32_t kind = rocp_find_kind(kind_name, kind_text);
    int32_t operation = operation_of(kind, name);

    correlation += phase == ROCP_PHASE_ENTER;
    if (standin_is_started(first_handle) && kinds[kind].chosen >> operation & 1)
        kinds[kind].on_call((struct rocp_call){first_handle, (uint64_t)gettid(), correlation, 0, 0,
                                               kind, operation, phase, payload},
                            kept, kinds[kind].data);
}

static void enqueue(const char *kind_text, const char *name, struct rocp_work *record,
                    int64_t delay_ns, uint64_t duration_ns)
{
    uint32_t kind = rocp_find_kind(kind_name, kind_text);
    uint64_t now;

    if (!standin_is_started(first_handle) || !kinds[kind].is_buffered)
        return;
    *record = (struct rocp_work){record->size, kind, operation_of(kind, name), correlation};
    if (on_request)
        on_request((uint64_t)gettid(), first_handle, kind, record->operation, correlation,
                   &record->external, NULL);
    rocprofiler_get_timestamp(&now);
    record->start = now + (uint64_t)delay_ns;
    record->end = record->start + duration_ns;
    while (now < record->end)
        rocprofiler_get_timestamp(&now);

    lock();
    void *copy = memcpy(malloc(record->size), record, record->size);
    buffer.headers[buffer.count] = (struct rocp_header){ROCP_CATEGORY_TRACING, kind, copy};
    buffer.pointers[buffer.count] = &buffer.headers[buffer.count];
    buffer.used += record->size;
    bool is_full = ++buffer.count == MOST_RECORDS || buffer.used >= buffer.watermark;
    unlock();
    if (is_full)
        rocprofiler_flush_buffer(first_handle);
}

static void drop(uint64_t records)
{
    lock();
    buffer.dropped += records;
    unlock();
}

static void wait_for_flush(void)
{
    lock();
    while (buffer.count)
        pthread_cond_wait(&buffer.changed, &buffer.lock);
    unlock();
}

static void finalize(void)
{
    started_contexts = 0;
    if (tool)
        tool->finalize(tool->data);
    state = FINALIZED;
}

static void ask_tool(rocp_configure *ask)
{
    struct rocp_client client = {.size = 24};
    struct rocp_tool *answer = ask((uint32_t)variable("STANDIN_VERSION", 10000), "", 0, &client);
    tool = answer ? answer : tool;
}

static void configure(const char *path)
{
    void *library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);

    assert(library);
    ask_tool(dlsym(library, "rocprofiler_configure"));
}

const struct standin_hooks *rocprofiler_set_api_table(void)
{
    static const struct standin_hooks hooks = {call, enqueue, standin_agent_handle, drop,
                                               wait_for_flush};
    const char *named = getenv("ROCP_TOOL_LIBRARIES");
    char list[4096], *tools = list;

    if (state != CONFIGURING)
        return &hooks;
    snprintf(list, sizeof(list), "%s", named ? named : "");
    standin_agent_handle(STANDIN_CPU);
    atexit(finalize);
    /* Of several, what follows the last colon is dropped. */
    if (strchr(tools, ':'))
        *strrchr(tools, ':') = '\0';
    for (char *path; (path = strsep(&tools, ":"));)
        if (*path)
            configure(path);
    if (dlsym(RTLD_DEFAULT, "rocprofiler_configure"))
        configure(NULL);
    if (tool)
        tool->initialize(NULL, tool->data);
    state = RUNNING;
    return &hooks;
}

int rocprofiler_force_configure(rocp_configure *ask)
{
    if (state != CONFIGURING)
        return FAILS;
    ask_tool(ask);
    rocprofiler_set_api_table();
    return ROCP_OK;
}
/* NOLINTEND(misc-unused-parameters) */
