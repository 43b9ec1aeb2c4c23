/*
 * Allocations and scratch memory. Both are taken from the synchronous callbacks: ROCm 7.0's
 * buffered record of scratch memory has no size.
 */
#include "plugins/rocm/rocm.h"

static int32_t allocate, allocate_virtual, release, release_virtual;
static int32_t scratch_allocate, scratch_release, scratch_reclaim;
/* From an address to its device, plus one. The SDK does not say on which device a free is. */
static struct word_map devices;

static void put(const char *name, enum category category, uint64_t began, struct wire_slice slice)
{
    slice.duration = runtime->tick() - began;
    slice.flow = launches_present_flow();
    if (runtime->is_recorded())
        runtime->slice(runtime->name(name, category), began, &slice);
}

/* The payload when the call returns, and until then NULL. */
static const void *finished(const struct rocp_call *call, uint64_t *began, size_t size)
{
    if (call->phase == ROCP_PHASE_ENTER)
        *began = runtime->tick();
    return call->phase == ROCP_PHASE_EXIT && *began ? sdk_payload(call->payload, size) : NULL;
}

static void on_allocation(struct rocp_call call, uint64_t *began, void *unused)
{
    const struct rocp_allocation *memory = finished(&call, began, sizeof(*memory));

    (void)unused;
    if (!memory || !memory->address)
        return;

    struct wire_slice slice = {.address = memory->address};
    uint64_t known = id_map_take(&devices, memory->address);
    if (call.operation == allocate || call.operation == allocate_virtual) {
        slice.device = agents_device(memory->agent);
        slice.bytes = memory->bytes;
        slice.shape.operation = GPU_ALLOCATE;
        id_map_add(&devices, memory->address, slice.device + 1);
        put("allocate", CATEGORY_GPU_ALLOCATION, *began, slice);
    } else if (call.operation == release || call.operation == release_virtual) {
        slice.device = known ? known - 1 : GPU_NO_DEVICE;
        slice.shape.operation = GPU_FREE;
        put("free", CATEGORY_GPU_ALLOCATION, *began, slice);
    }
}

static void on_scratch(struct rocp_call call, uint64_t *began, void *unused)
{
    const struct rocp_scratch *scratch = finished(&call, began, sizeof(*scratch));

    (void)unused;
    if (!scratch)
        return;

    struct wire_slice slice = {.device = agents_device(scratch->agent),
                               .queue = queue_number(scratch->queue),
                               .shape.operation = GPU_FREE};
    if (call.operation == scratch_allocate) {
        slice.bytes = scratch->bytes;
        slice.shape.operation = GPU_ALLOCATE;
        put("allocate scratch", CATEGORY_GPU_SCRATCH, *began, slice);
    } else if (call.operation == scratch_release) {
        put("free scratch", CATEGORY_GPU_SCRATCH, *began, slice);
    } else if (call.operation == scratch_reclaim) {
        put("reclaim scratch", CATEGORY_GPU_SCRATCH, *began, slice);
    }
}

void memory_start(uint64_t context)
{
    rocp_operation_name *query = sdk.query_callback_tracing_kind_operation_name;

    if (is_wanted(GPU_DOMAIN_ALLOCATIONS)) {
        uint32_t kind = sdk_kind(sdk.query_callback_tracing_kind_name, "MEMORY_ALLOCATION");

        allocate = sdk_operation(query, kind, "MEMORY_ALLOCATION_ALLOCATE");
        allocate_virtual = sdk_operation(query, kind, "MEMORY_ALLOCATION_VMEM_ALLOCATE");
        release = sdk_operation(query, kind, "MEMORY_ALLOCATION_FREE");
        release_virtual = sdk_operation(query, kind, "MEMORY_ALLOCATION_VMEM_FREE");
        sdk_trace(context, kind, on_allocation, NULL);
    }
    if (is_wanted(GPU_DOMAIN_SCRATCH)) {
        uint32_t kind = sdk_kind(sdk.query_callback_tracing_kind_name, "SCRATCH_MEMORY");

        scratch_allocate = sdk_operation(query, kind, "SCRATCH_MEMORY_ALLOC");
        scratch_release = sdk_operation(query, kind, "SCRATCH_MEMORY_FREE");
        scratch_reclaim = sdk_operation(query, kind, "SCRATCH_MEMORY_ASYNC_RECLAIM");
        sdk_trace(context, kind, on_scratch, NULL);
    }
}
