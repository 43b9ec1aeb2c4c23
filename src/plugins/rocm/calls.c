/* HIP, HSA and RCCL calls, recorded on the calling thread, so that they nest in its regions. */
#include <stdlib.h>
#include <string.h>

#include "plugins/rocm/call_layouts.h"
#include "plugins/rocm/rocm.h"

#define MAX_OPERATIONS 2048
#define PER_THREAD_SUFFIX "_spt"

enum kept { KEPT_NOTHING, KEPT_CALL, KEPT_LAUNCH };
enum stream_source { STREAM_UNKNOWN, STREAM_DEFAULT, STREAM_IN_ARGUMENT };
enum host_use {
    HOST_UNUSED,
    HOST_COPIES,
    HOST_ALLOCATES,
    HOST_MANAGES,
    HOST_REGISTERS,
    HOST_RELEASES
};

/* The places of arguments are in bytes. A `size_count` of 0 is a call that has no size. */
struct operation {
    const char *text;
    _Atomic uint32_t name;
    bool starts_work, is_per_thread;
    uint8_t stream_source, stream_at, element_bytes, size_count, size_at;
    uint8_t gpu_operation, kind_at, communicator_use; /* a `kind_at` of 0 is no kind */
    uint8_t host_use;
};

static struct api {
    const char *kind;
    enum gpu_domain domain;
    enum category category;
    struct operation *operations;
} apis[] = {
    {"HIP_RUNTIME_API", GPU_DOMAIN_RUNTIME_API, CATEGORY_GPU_API, NULL},
    {"HIP_COMPILER_API", GPU_DOMAIN_COMPILER_API, CATEGORY_GPU_API, NULL},
    {"HSA_CORE_API", GPU_DOMAIN_DRIVER_API, CATEGORY_GPU_DRIVER_API, NULL},
    {"HSA_AMD_EXT_API", GPU_DOMAIN_DRIVER_VENDOR_API, CATEGORY_GPU_DRIVER_API, NULL},
    {"HSA_IMAGE_EXT_API", GPU_DOMAIN_DRIVER_IMAGE_API, CATEGORY_GPU_DRIVER_API, NULL},
    {"HSA_FINALIZE_EXT_API", GPU_DOMAIN_DRIVER_FINALIZE_API, CATEGORY_GPU_DRIVER_API, NULL},
    {"RCCL_API", GPU_DOMAIN_COLLECTIVES, CATEGORY_COLLECTIVE, NULL},
};

static const struct layout {
    const char *call;
    uint8_t at, size_count, element_bytes, gpu_operation, kind_at, host_use;
} stream_layouts[] = {
#define X(name, place) {.call = #name, .at = (place)},
    HIP_STREAM_ARGUMENTS(X)
#undef X
};

static const struct layout host_layouts[] = {
#define X(name, use, field) {.call = #name, .host_use = (use)},
    HIP_HOST_MEMORY_ARGUMENTS(X)
#undef X
};

/* clang-format off */
static const struct layout size_layouts[] = {
#define X(call, element_bytes, size_count, field, at) \
    {#call, at, size_count, element_bytes, GPU_SET, 0, 0},
    HIP_MEMSET_ARGUMENTS(X)
#undef X
#define X(call, size_count, field, at, kind_at) {#call, at, size_count, 1, 0, kind_at, 0},
    HIP_COPY_ARGUMENTS(X)
#undef X
#define X(call, field, at, direction) {#call, at, 1, 1, direction, 0, 0},
    HIP_DIRECTED_COPY_ARGUMENTS(X)
#undef X
#define X(call, field, at) {#call, at, 1, 0, 0, 0, 0},
    RCCL_COUNT_ARGUMENTS(X)
#undef X
};
/* clang-format on */

static uint64_t argument_at(const struct rocp_arguments *arguments, size_t at, size_t size)
{
    uint64_t value = 0;

    if (sdk_payload(arguments, sizeof(*arguments) + at + size))
        memcpy(&value, arguments->bytes + at, size);
    return value;
}

static uint64_t bytes_of_type(uint64_t type)
{
    static const uint8_t type_bytes[] = {
#define X(type, number, bytes) [number] = (bytes),
        RCCL_TYPES(X)
#undef X
    };

    return type < ARRAY_SIZE(type_bytes) ? type_bytes[type] : 0;
}

static uint64_t bytes_of(const struct operation *operation, const struct rocp_call *call)
{
    const struct rocp_arguments *arguments = call->payload;
    uint64_t bytes = operation->element_bytes;

    if (operation->communicator_use == COMMUNICATOR_EXCHANGES) {
        uint64_t type = 0, elements = communicators_exchanged(call, &type);

        return elements * bytes_of_type(type);
    }
    if (operation->size_count && !bytes)
        bytes =
            bytes_of_type(argument_at(arguments, operation->size_at + sizeof(size_t), sizeof(int)));
    for (size_t i = 0; i < operation->size_count; i++)
        bytes *= argument_at(arguments, operation->size_at + i * sizeof(size_t), sizeof(size_t));
    return bytes;
}

static enum gpu_operation gpu_operation_of(const struct operation *operation,
                                           const struct rocp_arguments *arguments)
{
    static const uint8_t directions[] = {
#define X(kind, number, direction) [number] = (direction),
        HIP_COPY_KINDS(X)
#undef X
    };

    if (!operation->kind_at)
        return operation->gpu_operation;

    uint64_t kind = argument_at(arguments, operation->kind_at, sizeof(int));
    return kind < ARRAY_SIZE(directions) ? directions[kind] : GPU_OPERATION_UNKNOWN;
}

static struct transfer transfer_of(const struct operation *operation,
                                   const struct rocp_arguments *arguments, uint64_t bytes)
{
    struct transfer transfer = {.bytes = bytes,
                                .operation = gpu_operation_of(operation, arguments)};

    if (operation->host_use == HOST_COPIES && transfer.operation != GPU_DEVICE_TO_DEVICE) {
        transfer.target = host_memory_at(argument_at(arguments, 0, sizeof(void *)));
        transfer.source = host_memory_at(argument_at(arguments, sizeof(void *), sizeof(void *)));
    }
    return transfer;
}

/* A release counts on entry, since another thread may get the address before the exit. */
static void follow_host_memory(enum host_use use, const struct rocp_call *call)
{
    if (call->phase != (use == HOST_RELEASES ? ROCP_PHASE_ENTER : ROCP_PHASE_EXIT))
        return;

    uint64_t address = argument_at(call->payload, 0, sizeof(void *));
    if (use == HOST_RELEASES) {
        host_memory_remove(address);
    } else if (address) {
        /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
        host_memory_add(use == HOST_REGISTERS ? address : *(const uint64_t *)address,
                        argument_at(call->payload, sizeof(void *), sizeof(size_t)),
                        use == HOST_MANAGES ? GPU_HOST_UNKNOWN : GPU_HOST_PINNED);
    }
}

/*
 * The SDK has a service for streams, but in ROCm 7.0 that throws, in the program's own call, on a
 * stream that it did not see created, such as hipStreamPerThread.
 */
static uint32_t stream_of(const struct operation *operation, const struct rocp_arguments *arguments)
{
    if (operation->stream_source == STREAM_UNKNOWN)
        return UNKNOWN_STREAM;
    return launches_stream(operation->stream_source == STREAM_IN_ARGUMENT
                               ? argument_at(arguments, operation->stream_at, sizeof(void *))
                               : 0,
                           operation->is_per_thread);
}

static int send_argument(uint32_t kind, int32_t operation, uint32_t number, const void *address,
                         int32_t indirections, const char *type, const char *name,
                         const char *value, int32_t dereferences, void *unused)
{
    (void)kind, (void)operation, (void)number, (void)address, (void)indirections, (void)type;
    (void)dereferences, (void)unused;
    if (name && value)
        runtime->arguments(
            &(struct wire_argument){.name = name, .text = value, .type = ARGUMENT_TEXT}, 1);
    return 0;
}

/* Names are made on first use, since a program calls few of the thousand that there are. */
static uint32_t name_of(const struct api *api, struct operation *operation)
{
    uint32_t name = atomic_load_explicit(&operation->name, memory_order_relaxed);

    if (name < WIRE_NAME_FIRST) {
        name = runtime->name(operation->text, api->category);
        operation->name = name;
    }
    return name;
}

static enum kept enter(const struct api *api, struct operation *operation,
                       const struct rocp_call *call)
{
    uint64_t bytes = bytes_of(operation, call), flow = 0;

    if (operation->starts_work)
        flow = launches_enter(stream_of(operation, call->payload),
                              transfer_of(operation, call->payload, bytes));
    /* With no pointer followed: on entry, many point to what is not yet set. */
    if ((runtime->settings->gpu.wants_call_arguments || api->category == CATEGORY_COLLECTIVE) &&
        runtime->is_recorded())
        sdk.iterate_callback_tracing_kind_operation_args(*call, send_argument, 0, NULL);
    if (bytes && api->category == CATEGORY_COLLECTIVE)
        runtime->begin_transfer(name_of(api, operation), flow, bytes);
    else
        runtime->begin(name_of(api, operation), flow);
    return flow ? KEPT_LAUNCH : KEPT_CALL;
}

static bool is_sent(const struct api *api, const struct operation *operation)
{
    return operation->starts_work || is_wanted(api->domain);
}

static void on_call(struct rocp_call call, uint64_t *kept, void *data)
{
    const struct api *api = data;

    if (call.operation < 0 || call.operation >= MAX_OPERATIONS ||
        !api->operations[call.operation].text)
        return;

    struct operation *operation = &api->operations[call.operation];
    if (operation->communicator_use)
        communicators_follow(operation->communicator_use, &call);
    if (operation->host_use > HOST_COPIES)
        follow_host_memory(operation->host_use, &call);
    if (call.phase == ROCP_PHASE_ENTER) {
        *kept = is_sent(api, operation) ? enter(api, operation, &call) : KEPT_NOTHING;
    } else if (call.phase == ROCP_PHASE_EXIT && *kept != KEPT_NOTHING) {
        runtime->end();
        if (*kept == KEPT_LAUNCH)
            launches_leave();
    }
}

static bool starts_with(const char *text, const char *start)
{
    return !strncmp(text, start, strlen(start));
}

static const struct layout *find_layout(const struct layout *layouts, size_t count,
                                        const char *call)
{
    for (size_t i = 0; i < count; i++) {
        const char *rest =
            starts_with(call, layouts[i].call) ? call + strlen(layouts[i].call) : "?";

        if (!*rest || !strcmp(rest, PER_THREAD_SUFFIX))
            return &layouts[i];
    }
    return NULL;
}

static void describe(struct operation *operation, const char *text)
{
    const struct layout *stream = find_layout(stream_layouts, ARRAY_SIZE(stream_layouts), text);
    const struct layout *size = find_layout(size_layouts, ARRAY_SIZE(size_layouts), text);
    const struct layout *host = find_layout(host_layouts, ARRAY_SIZE(host_layouts), text);
    bool transfers = starts_with(text, "hipMemcpy") || starts_with(text, "hipMemset") ||
                     starts_with(text, "hipDrvMemcpy");

    operation->text = text;
    operation->communicator_use = communicators_use_of(text);
    operation->host_use = host ? host->host_use : HOST_UNUSED;
    operation->is_per_thread = strstr(text, PER_THREAD_SUFFIX);
    operation->starts_work = stream || transfers ||
                             (starts_with(text, "hip") && strstr(text, "Launch")) ||
                             starts_with(text, "hsa_amd_memory_async_copy");
    if (stream) {
        operation->stream_source = STREAM_IN_ARGUMENT;
        operation->stream_at = stream->at;
    } else if (transfers && !strstr(text, "Async")) {
        operation->stream_source = STREAM_DEFAULT;
    }
    if (size) {
        operation->element_bytes = size->element_bytes;
        operation->size_count = size->size_count;
        operation->size_at = size->at;
        operation->gpu_operation = size->gpu_operation;
        operation->kind_at = size->kind_at;
    }
}

struct choice {
    struct api *api;
    int32_t operations[MAX_OPERATIONS];
    size_t count;
};

static int choose(uint32_t kind, int32_t id, void *data)
{
    struct choice *choice = data;
    const char *text = NULL;

    if (id < 0 || id >= MAX_OPERATIONS || choice->count == MAX_OPERATIONS ||
        sdk.query_callback_tracing_kind_operation_name(kind, id, &text, NULL) != ROCP_OK || !text)
        return 0;

    struct operation *operation = &choice->api->operations[id];
    describe(operation, text);
    if (is_sent(choice->api, operation) || operation->host_use)
        choice->operations[choice->count++] = id;
    return 0;
}

static void trace_api(uint64_t context, struct api *api)
{
    uint32_t kind = sdk_kind(sdk.query_callback_tracing_kind_name, api->kind);
    struct choice choice = {.api = api};

    api->operations = kind ? calloc(MAX_OPERATIONS, sizeof(*api->operations)) : NULL;
    if (api->operations &&
        sdk_succeeded(sdk.iterate_callback_tracing_kind_operations(kind, choose, &choice),
                      "list its calls") &&
        choice.count)
        sdk_succeeded(sdk.configure_callback_tracing_service(context, kind, choice.operations,
                                                             choice.count, on_call, api),
                      "trace calls");
}

/* Work gets its stream and its region from HIP's launches, whether or not they are shown. */
void calls_start(uint64_t context)
{
    bool needs_launches = is_wanted(GPU_DOMAIN_KERNELS) || is_wanted(GPU_DOMAIN_COPIES);

    for (struct api *api = apis; api < apis + ARRAY_SIZE(apis); api++)
        if (is_wanted(api->domain) || (needs_launches && api->domain == GPU_DOMAIN_RUNTIME_API))
            trace_api(context, api);
}
