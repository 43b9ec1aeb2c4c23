#include "analysis/gpus.h"

#include "base/hash.h"

static uint32_t add_gpu(struct run *run, const char *host, const struct device_record *device)
{
    uint64_t key = hash_bytes(host, strlen(host), hash_word(device->pci));
    uint32_t link = device->pci ? map_get(&run->gpu_links, key) : 0;

    if (!link) {
        link = 1 + (uint32_t)vec_push(&run->gpus, (struct gpu){host, "", "", device->pci,
                                                               .index = device->ordinal});
        map_put(&run->gpu_links, key, link);
    }

    struct gpu *found = &run->gpus.items[link - 1];
    /* The node's own number is the same for every process. */
    if (!device->process || (!found->is_polled && device->ordinal < found->index))
        found->index = device->ordinal;
    found->is_polled |= !device->process;
    found->name = *found->name ? found->name : device->name;
    found->vendor = *found->vendor ? found->vendor : device->vendor;
    return link;
}

static void take_busy_time(struct gpu *gpu, uint32_t part, const uint64_t *fields)
{
    gpu->busy_is_unknown |=
        gpu->busy_union && (gpu->busy_union != fields[BUSY_UNION] || gpu->busy_part != part);
    gpu->busy_union = fields[BUSY_UNION];
    gpu->busy_part = part;
    gpu->busy_ticks = fields[BUSY_TICKS];
    gpu->busy_is_lower_bound = fields[BUSY_IS_LOWER_BOUND];
}

void gpus_resolve(struct run *run, const struct part *part, const device_records *devices,
                  const busy_records *busy)
{
    struct map known = {0}, resolved = {0};

    vec_each (device, devices)
        map_put(&known, map_pair(device->process, device->ordinal),
                1 + (uint32_t)(device - devices->items));
    vec_each (link, &part->tracks) {
        struct track *track = *link ? &run->tracks.items[*link - 1] : NULL;

        const struct run_counter_set *set =
            track && track->counter_set ? &run->counter_sets.items[track->counter_set - 1] : NULL;

        if (!set && (!track || track->device == GPU_NO_DEVICE ||
                     (track->kind != TRACK_GPU_STREAM && track->kind != TRACK_GPU_METRICS)))
            continue;

        bool is_of_node = set ? !set->process : track->kind == TRACK_GPU_METRICS;
        struct device_record unknown = {is_of_node ? 0 : track->process + 1, track->device,
                                        set ? set->pci : 0, "", ""};
        uint64_t key = map_pair(unknown.process, unknown.ordinal);
        uint32_t device = map_get(&known, key);

        /* Counters and sensors come from two libraries, which may number the GPUs differently. */
        if (set && set->pci && device && devices->items[device - 1].pci &&
            devices->items[device - 1].pci != set->pci) {
            track->gpu = add_gpu(run, part->host, &unknown);
            continue;
        }
        if (!map_get(&resolved, key))
            map_put(&resolved, key,
                    add_gpu(run, part->host, device ? &devices->items[device - 1] : &unknown));
        track->gpu = map_get(&resolved, key);
        run->gpus.items[track->gpu - 1].busy_is_unknown |=
            track->kind == TRACK_GPU_STREAM &&
            (!part->is_folded || !part->totals.fields[TOTALS_FINISHED]);
    }
    vec_each (record, busy) {
        uint32_t process = part_lookup(&part->processes, record->fields[BUSY_PROCESS]);
        uint32_t link =
            map_get(&resolved, map_pair(process, (uint32_t)record->fields[BUSY_ORDINAL]));

        if (process && link)
            take_busy_time(&run->gpus.items[link - 1], (uint32_t)(part - run->parts.items),
                           record->fields);
    }
    map_free(&known);
    map_free(&resolved);
}

struct copy_ends gpu_copy_ends(const struct track *track, const struct shape *shape)
{
    uint32_t own = track->device;

    switch (shape->operation) {
    case GPU_HOST_TO_DEVICE:
        return (struct copy_ends){GPU_NO_DEVICE, own};
    case GPU_DEVICE_TO_HOST:
        return (struct copy_ends){own, GPU_NO_DEVICE};
    case GPU_HOST_TO_HOST:
        return (struct copy_ends){GPU_NO_DEVICE, GPU_NO_DEVICE};
    case GPU_DEVICE_TO_DEVICE:
    case GPU_SET:
        return (struct copy_ends){own, shape->peer ? shape->peer - 1 : own};
    case GPU_PEER_TO_PEER:
        return (struct copy_ends){own, shape->peer ? shape->peer - 1 : GPU_UNKNOWN_DEVICE};
    default:
        return (struct copy_ends){GPU_UNKNOWN_DEVICE, GPU_UNKNOWN_DEVICE};
    }
}

struct short_text gpu_address(const struct gpu *gpu)
{
    struct short_text text = {""};
    unsigned low = gpu->pci & 0xffff;

    if (gpu->pci)
        snprintf(text.text, sizeof(text.text), "%04x:%02x:%02x.%u", (uint32_t)(gpu->pci >> 16),
                 low >> 8, low >> 3 & 31, low & 7);
    return text;
}

const char *gpu_metric_subject(const struct label *label)
{
    return label->name + (text_starts_with(label->name, "GPU ") ? strlen("GPU ") : 0);
}

char *gpu_metric_name(const struct label *label, uint32_t index)
{
    return must_format("GPU %u %s", index, gpu_metric_subject(label));
}

const char *gpu_operation_name(enum gpu_operation operation)
{
    static const char *const names[GPU_OPERATION_COUNT] = {
        [GPU_HOST_TO_DEVICE] = "host to device",
        [GPU_DEVICE_TO_HOST] = "device to host",
        [GPU_DEVICE_TO_DEVICE] = "device to device",
        [GPU_HOST_TO_HOST] = "host to host",
        [GPU_PEER_TO_PEER] = "peer to peer",
        [GPU_SET] = "set",
        [GPU_ALLOCATE] = "allocate",
        [GPU_FREE] = "free",
    };

    return operation < GPU_OPERATION_COUNT ? names[operation] : NULL;
}
