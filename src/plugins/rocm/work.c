/* Turns the SDK's buffered records of kernels and copies into slices, on the SDK's own thread. */
#include <stdlib.h>
#include <string.h>

#include "plugins/rocm/rocm.h"

/* About 5,600 kernels. The SDK has two such, and hands one over when it is half full. */
#define BUFFER_SIZE MIB
#define DESCRIPTOR_SUFFIX ".kd"
/* HIP does memsets, and some copies, with kernels of its own, whose names begin so. */
#define FILL_KERNELS "__amd_rocclr_fill"
#define COPY_KERNELS "__amd_rocclr_copy"

static uint64_t buffer;
static bool has_buffer;
static uint32_t dispatch_kind, copy_kind;
static int32_t symbol_operation;
/* The names outlive their code objects, since records can come after an unload. */
static struct word_map kernel_names;

static struct direction {
    const char *sdk_name, *name;
    enum gpu_operation operation;
    int32_t id;
} directions[] = {
    {"MEMORY_COPY_HOST_TO_HOST", "copy host to host", GPU_HOST_TO_HOST, -1},
    {"MEMORY_COPY_HOST_TO_DEVICE", "copy host to device", GPU_HOST_TO_DEVICE, -1},
    {"MEMORY_COPY_DEVICE_TO_HOST", "copy device to host", GPU_DEVICE_TO_HOST, -1},
    {"MEMORY_COPY_DEVICE_TO_DEVICE", "copy device to device", GPU_DEVICE_TO_DEVICE, -1},
};

static void on_code_object(struct rocp_call call, uint64_t *kept, void *unused)
{
    (void)kept, (void)unused;
    if (call.operation != symbol_operation || call.phase != ROCP_PHASE_ENTER)
        return;

    const struct rocp_kernel_symbol *symbol = sdk_payload(call.payload, sizeof(*symbol));
    char *name = symbol && symbol->name ? strdup(symbol->name) : NULL;
    char *suffix = name ? strrchr(name, '.') : NULL;
    if (suffix && !strcmp(suffix, DESCRIPTOR_SUFFIX))
        *suffix = '\0';
    if (name && id_map_add(&kernel_names, symbol->kernel, (uintptr_t)name) != (uintptr_t)name)
        free(name);
}

static void put(const struct rocp_work *work, const struct launch *launch, const char *name,
                enum category category, struct wire_slice *slice)
{
    if (!work->start || work->end < work->start) {
        runtime->lost(1);
        return;
    }

    uint64_t start = clock_to_tick(work->start);
    slice->duration = clock_to_tick(work->end) - start;
    slice->flow = launch->flow;
    slice->stream = launch->stream;
    if (slice->shape.operation == GPU_HOST_TO_DEVICE)
        slice->shape.host_memory = launch->transfer.source;
    else if (slice->shape.operation == GPU_DEVICE_TO_HOST)
        slice->shape.host_memory = launch->transfer.target;
    /* The driver's mapping of GPU time onto the host's can be early. */
    runtime->slice(runtime->name(name, category), MAX(start, launch->tick), slice);
}

static const char *name_of(enum gpu_operation operation)
{
    for (size_t i = 0; i < ARRAY_SIZE(directions); i++)
        if (directions[i].operation == operation)
            return directions[i].name;
    if (operation == GPU_PEER_TO_PEER)
        return "copy peer to peer";
    return operation == GPU_SET ? "memset" : "copy";
}

static bool does_transfer(const char *kernel, const struct transfer *transfer)
{
    const char *start = transfer->operation == GPU_SET ? FILL_KERNELS : COPY_KERNELS;

    return transfer->bytes && kernel && !strncmp(kernel, start, strlen(start));
}

static void record_dispatch(const struct rocp_dispatch *dispatch, const struct launch *launch)
{
    struct wire_dispatch counted = counts_take_dispatch(dispatch->dispatch);

    if (launch->is_hidden)
        return;

    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    const char *name = (const char *)id_map_get(&kernel_names, dispatch->kernel);
    struct wire_slice slice = {.device = agents_device(dispatch->agent),
                               .queue = queue_number(dispatch->queue),
                               .dispatch = counted};

    if (does_transfer(name, &launch->transfer)) {
        /* One call may take several kernels, and none tells its share. */
        slice.bytes = launches_take_bytes(launch, UINT64_MAX);
        slice.shape.operation = launch->transfer.operation;
        put(&dispatch->work, launch, name_of(slice.shape.operation), CATEGORY_GPU_COPY, &slice);
        return;
    }
    for (size_t axis = 0; axis < ARRAY_SIZE(dispatch->grid); axis++) {
        uint32_t items = dispatch->grid[axis], block = dispatch->workgroup[axis];

        slice.shape.block[axis] = block;
        slice.shape.grid[axis] = block ? items / block + (items % block != 0) : 0;
    }
    slice.shape.shared_bytes = dispatch->group_bytes;
    slice.shape.scratch_bytes = dispatch->private_bytes;
    put(&dispatch->work, launch, name ? name : "[unnamed kernel]", CATEGORY_GPU_KERNEL, &slice);
}

static void record_copy(const struct rocp_copy *copy, const struct launch *launch)
{
    uint32_t from = agents_device(copy->from_agent), to = agents_device(copy->to_agent);
    struct wire_slice slice = {.device = from == GPU_NO_DEVICE ? to : from, .bytes = copy->bytes};

    /* A kernel may do another part of the same call, and no byte must count twice. */
    if (launch->transfer.bytes && launch->transfer.operation != GPU_SET)
        slice.bytes = launches_take_bytes(launch, copy->bytes);
    for (size_t i = 0; i < ARRAY_SIZE(directions); i++)
        if (directions[i].id == copy->work.operation)
            slice.shape.operation = directions[i].operation;
    if (slice.shape.operation == GPU_DEVICE_TO_DEVICE && from != to && from != GPU_NO_DEVICE &&
        to != GPU_NO_DEVICE) {
        slice.shape.operation = GPU_PEER_TO_PEER;
        slice.shape.peer = to + 1;
    }
    put(&copy->work, launch, name_of(slice.shape.operation), CATEGORY_GPU_COPY, &slice);
}

static void record(const struct rocp_header *header)
{
    bool is_kernel = header->kind == dispatch_kind;

    if (header->category != ROCP_CATEGORY_TRACING || (!is_kernel && header->kind != copy_kind))
        return;

    const struct rocp_work *work = sdk_payload(
        header->payload, is_kernel ? sizeof(struct rocp_dispatch) : sizeof(struct rocp_copy));
    if (!work)
        return;

    struct launch launch = launches_find(work->external);
    if (is_kernel)
        record_dispatch(header->payload, &launch);
    else if (!launch.is_hidden)
        record_copy(header->payload, &launch);
}

/* `dropped` is a total since the start. */
static void on_records(uint64_t context, uint64_t id, struct rocp_header **headers, size_t count,
                       void *unused, uint64_t dropped)
{
    static uint64_t counted;

    (void)context, (void)id, (void)unused;
    clock_anchor();
    for (size_t i = 0; i < count; i++)
        record(headers[i]);
    if (dropped > counted) {
        runtime->lost(dropped - counted);
        counted = dropped;
    }
}

static uint32_t trace_into_buffer(uint64_t context, const char *name)
{
    uint32_t kind = sdk_kind(sdk.query_buffer_tracing_kind_name, name);

    if (kind)
        sdk_succeeded(sdk.configure_buffer_tracing_service(context, kind, NULL, 0, buffer),
                      "trace GPU work");
    return kind;
}

/* Kernels are traced for copies' sake too, since memsets and some copies are kernels. */
void work_start(uint64_t context)
{
    has_buffer = sdk_succeeded(sdk.create_buffer(context, BUFFER_SIZE, BUFFER_SIZE / 2,
                                                 ROCP_BUFFER_LOSSLESS, on_records, NULL, &buffer),
                               "make a buffer");
    if (!has_buffer)
        return;
    clock_anchor();
    launches_start(context);

    uint32_t code_objects = sdk_kind(sdk.query_callback_tracing_kind_name, "CODE_OBJECT");
    symbol_operation = sdk_operation(sdk.query_callback_tracing_kind_operation_name, code_objects,
                                     "CODE_OBJECT_DEVICE_KERNEL_SYMBOL_REGISTER");
    sdk_trace(context, code_objects, on_code_object, NULL);
    dispatch_kind = trace_into_buffer(context, "KERNEL_DISPATCH");
    copy_kind = is_wanted(GPU_DOMAIN_COPIES) ? trace_into_buffer(context, "MEMORY_COPY") : 0;
    for (size_t i = 0; i < ARRAY_SIZE(directions); i++)
        directions[i].id = sdk_operation(sdk.query_buffer_tracing_kind_operation_name, copy_kind,
                                         directions[i].sdk_name);
}

void work_flush(void)
{
    if (!has_buffer)
        return;
    clock_anchor();
    sdk.flush_buffer(buffer);
}
