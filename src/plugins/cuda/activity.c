/* Turns CUPTI's records of finished GPU work into slices. */
#include "plugins/cuda/cuda.h"

struct work {
    const char *name;
    enum category category;
    uint64_t start, end;
    struct wire_slice slice;
};

static const struct {
    uint32_t kind;
    enum gpu_domain domain;
} kinds[] = {
    {ACTIVITY_KERNEL, GPU_DOMAIN_KERNELS},     {ACTIVITY_COPY, GPU_DOMAIN_COPIES},
    {ACTIVITY_PEER_COPY, GPU_DOMAIN_COPIES},   {ACTIVITY_SET, GPU_DOMAIN_COPIES},
    {ACTIVITY_MEMORY, GPU_DOMAIN_ALLOCATIONS},
};

/* In the order of CUPTI's kinds of copy. */
static const struct direction {
    const char *name;
    enum gpu_operation operation;
} directions[] = {
    {"copy", GPU_OPERATION_UNKNOWN},
    {"copy host to device", GPU_HOST_TO_DEVICE},
    {"copy device to host", GPU_DEVICE_TO_HOST},
    {"copy host to array", GPU_HOST_TO_DEVICE},
    {"copy array to host", GPU_DEVICE_TO_HOST},
    {"copy array to array", GPU_DEVICE_TO_DEVICE},
    {"copy array to device", GPU_DEVICE_TO_DEVICE},
    {"copy device to array", GPU_DEVICE_TO_DEVICE},
    {"copy device to device", GPU_DEVICE_TO_DEVICE},
    {"copy host to host", GPU_HOST_TO_HOST},
    {"copy peer to peer", GPU_PEER_TO_PEER},
};

static void read_kernel(const struct cupti_kernel *kernel, struct work *work)
{
    *work = (struct work){kernel->name ? kernel->name : "[unnamed kernel]",
                          CATEGORY_GPU_KERNEL,
                          kernel->start,
                          kernel->end,
                          {.device = kernel->device,
                           .stream = kernel->stream,
                           .queue = kernel->channel,
                           .flow = kernel->correlation,
                           .shape.shared_bytes = kernel->static_shared + kernel->dynamic_shared,
                           .shape.scratch_bytes = kernel->local_per_thread}};
    for (size_t i = 0; i < ARRAY_SIZE(kernel->grid); i++) {
        work->slice.shape.grid[i] = (uint32_t)kernel->grid[i];
        work->slice.shape.block[i] = (uint32_t)kernel->block[i];
    }
}

static enum gpu_host_memory host_memory_of(const struct cupti_transfer *copy,
                                           enum gpu_operation operation)
{
    uint8_t kind = operation == GPU_HOST_TO_DEVICE   ? copy->source_kind
                   : operation == GPU_DEVICE_TO_HOST ? copy->target_kind
                                                     : 0;

    return kind == MEMORY_PAGEABLE ? GPU_HOST_PAGEABLE
           : kind == MEMORY_PINNED ? GPU_HOST_PINNED
                                   : GPU_HOST_UNKNOWN;
}

static void read_transfer(const struct cupti_transfer *copy, struct work *work)
{
    struct direction direction =
        copy->kind == ACTIVITY_SET
            ? (struct direction){"memset", GPU_SET}
            : directions[copy->direction < ARRAY_SIZE(directions) ? copy->direction : 0];

    *work = (struct work){direction.name,
                          CATEGORY_GPU_COPY,
                          copy->start,
                          copy->end,
                          {.device = copy->device,
                           .stream = copy->stream,
                           .queue = copy->channel,
                           .flow = copy->correlation,
                           .bytes = copy->bytes,
                           .shape.operation = direction.operation,
                           .shape.host_memory = host_memory_of(copy, direction.operation)}};
    if (copy->kind != ACTIVITY_PEER_COPY)
        return;
    work->slice.queue = copy->peer.channel;
    work->slice.flow = copy->peer.correlation;
    work->slice.device = copy->peer.source;
    work->slice.shape.peer = copy->peer.target + 1;
}

static void read_memory(const struct cupti_memory *memory, struct work *work)
{
    static const char *const names[][2] = {{"allocate device memory", "free device memory"},
                                           {"allocate host memory", "free host memory"},
                                           {"allocate managed memory", "free managed memory"}};
    bool is_host = memory->memory_kind == MEMORY_PAGEABLE || memory->memory_kind == MEMORY_PINNED;
    bool frees = memory->operation == MEMORY_RELEASED;

    *work = (struct work){names[memory->memory_kind == MEMORY_MANAGED ? 2 : is_host][frees],
                          CATEGORY_GPU_ALLOCATION,
                          memory->time,
                          memory->time,
                          {.device = is_host ? GPU_NO_DEVICE : memory->device,
                           .flow = memory->correlation,
                           .bytes = memory->bytes,
                           .address = memory->address,
                           .shape.operation = frees ? GPU_FREE : GPU_ALLOCATE}};
}

void activity_record(const uint32_t *record)
{
    struct work work;

    if (*record == ACTIVITY_KERNEL)
        read_kernel((const void *)record, &work);
    else if (*record == ACTIVITY_COPY || *record == ACTIVITY_SET || *record == ACTIVITY_PEER_COPY)
        read_transfer((const void *)record, &work);
    else if (*record == ACTIVITY_MEMORY)
        read_memory((const void *)record, &work);
    else
        return;

    /* Work that had not finished at the exit has no times. */
    if (!work.start || work.end < work.start) {
        runtime->lost(1);
        return;
    }
    work.slice.duration = work.end - work.start;
    devices_mark_used((uint32_t)work.slice.device);
    runtime->slice(runtime->name(work.name, work.category), work.start, &work.slice);
}

int activity_start(void)
{
    /* With our clock, CUPTI's times are ticks like every other event's. */
    int status = cupti.ActivityRegisterTimestampCallback(runtime->tick);

    if (status == CUPTI_OK)
        status = buffers_start();
    for (size_t i = 0; status == CUPTI_OK && i < ARRAY_SIZE(kinds); i++)
        if (wants(kinds[i].domain))
            status = cupti.ActivityEnable(kinds[i].kind);
    return status;
}

void activity_stop(void)
{
    for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
        if (wants(kinds[i].domain))
            cupti.ActivityDisable(kinds[i].kind);
}
