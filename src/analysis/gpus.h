/* Finds which GPU each track belongs to. Processes number GPUs differently; PCI addresses agree. */
#pragma once

#include "analysis/run.h"
#include "base/text.h"

/* A RECORD_DEVICE. Its process is the run's index plus one, or 0 if the GPU was polled. */
struct device_record {
    uint32_t process, ordinal;
    uint64_t pci;
    const char *name, *vendor;
};

typedef VEC(struct device_record) device_records;

typedef VEC(struct record) busy_records;

void gpus_resolve(struct run *run, const struct part *part, const device_records *devices,
                  const busy_records *busy);

#define GPU_UNKNOWN_DEVICE (GPU_NO_DEVICE - 1)

/* Each is a device of the track's process, GPU_NO_DEVICE for the host, or GPU_UNKNOWN_DEVICE. */
struct copy_ends {
    uint32_t source, destination;
};

struct copy_ends gpu_copy_ends(const struct track *track, const struct shape *shape);

static inline uint64_t gpu_stream_of(const struct track *track, const struct shape *shape)
{
    return track->role == ROLE_STREAM ? track->number : shape->stream;
}

/* As lspci -D has it, or "" if it is not known. */
struct short_text gpu_address(const struct gpu *gpu);
/* A metric's label less its leading `GPU `. */
const char *gpu_metric_subject(const struct label *label);
/* Such as `GPU 1 power`. Allocated. */
char *gpu_metric_name(const struct label *label, uint32_t index);
/* Such as `host to device`; NULL if it is not known. */
const char *gpu_operation_name(enum gpu_operation operation);
