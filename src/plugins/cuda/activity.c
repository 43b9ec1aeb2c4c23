/* Turns CUPTI's records of finished GPU work into slices. */
#include <stdlib.h>

#include "plugins/cuda/cuda.h"

/* About 1,200 kernels. CUPTI holds a buffer back until all its work is done, so they stay small. */
#define BUFFER_SIZE (256 * KIB)

struct work {
    const char *name;
    enum category category;
    uint64_t start, end, bytes;
    uint32_t device, stream, correlation;
};

static const char *copy_name(const struct cupti_transfer *transfer)
{
    static const char *const by_direction[] = {
        "copy",
        "copy host to device",
        "copy device to host",
        "copy host to array",
        "copy array to host",
        "copy array to array",
        "copy array to device",
        "copy device to array",
        "copy device to device",
        "copy host to host",
        "copy peer to peer",
    };

    if (transfer->kind == ACTIVITY_SET)
        return "memset";
    return by_direction[transfer->direction < ARRAY_SIZE(by_direction) ? transfer->direction : 0];
}

static void record_work(struct work work)
{
    if (calls_was_paused(work.correlation))
        return;
    /* Work that had not finished at the exit has no times. */
    if (!work.start || work.end < work.start) {
        runtime->lost(1);
        return;
    }

    struct wire_slice slice = {.duration = work.end - work.start,
                               .device = work.device,
                               .stream = work.stream,
                               .flow = work.correlation,
                               .bytes = work.bytes};
    /* CUPTI's mapping of GPU time onto ours can be early by a few microseconds. */
    uint64_t launched = calls_began_tick(work.correlation);
    runtime->slice(runtime->name(work.name, work.category), MAX(work.start, launched), &slice);
}

static void record_activity(const uint32_t *kind)
{
    const struct cupti_kernel *kernel = (const void *)kind;
    const struct cupti_transfer *copy = (const void *)kind;

    if (*kind == ACTIVITY_KERNEL)
        record_work((struct work){kernel->name ? kernel->name : "[unnamed kernel]",
                                  CATEGORY_GPU_KERNEL, kernel->start, kernel->end, 0,
                                  kernel->device, kernel->stream, kernel->correlation});
    else if (*kind == ACTIVITY_COPY || *kind == ACTIVITY_SET || *kind == ACTIVITY_PEER_COPY)
        record_work((struct work){copy_name(copy), CATEGORY_GPU_COPY, copy->start, copy->end,
                                  copy->bytes, copy->device, copy->stream,
                                  *kind == ACTIVITY_PEER_COPY ? copy->peer.correlation
                                                              : copy->correlation});
}

static void give_buffer(uint8_t **buffer, size_t *size, size_t *most_records)
{
    *buffer = malloc(BUFFER_SIZE);
    *size = *buffer ? BUFFER_SIZE : 0;
    *most_records = 0;
}

static void take_buffer(void *context, uint32_t stream, uint8_t *buffer, size_t size, size_t used)
{
    const uint32_t *record = NULL;
    size_t dropped = 0;

    (void)size;
    while (used && cupti.ActivityGetNextRecord(buffer, used, &record) == CUPTI_OK)
        record_activity(record);
    if (cupti.ActivityGetNumDroppedRecords(context, stream, &dropped) == CUPTI_OK && dropped)
        runtime->lost(dropped);
    free(buffer);
}

int activity_start(void)
{
    static const uint32_t kinds[] = {ACTIVITY_KERNEL, ACTIVITY_COPY, ACTIVITY_PEER_COPY,
                                     ACTIVITY_SET};
    /* With our clock, CUPTI's times are ticks like every other event's. */
    int status = cupti.ActivityRegisterTimestampCallback(runtime->tick);

    if (status == CUPTI_OK)
        status = cupti.ActivityRegisterCallbacks(give_buffer, take_buffer);
    for (size_t i = 0; status == CUPTI_OK && i < ARRAY_SIZE(kinds); i++)
        status = cupti.ActivityEnable(kinds[i]);
    return status;
}
