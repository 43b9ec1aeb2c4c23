/* What the program, the recorder and the recording say of GPUs, of any vendor. Never renumber. */
#pragma once

#include "base/common.h"

/* What a slice that is no kernel did. An array counts as device memory. */
enum gpu_operation {
    GPU_OPERATION_UNKNOWN = 0,
    GPU_HOST_TO_DEVICE = 1,
    GPU_DEVICE_TO_HOST = 2,
    GPU_DEVICE_TO_DEVICE = 3,
    GPU_HOST_TO_HOST = 4,
    GPU_PEER_TO_PEER = 5,
    GPU_SET = 6,
    GPU_ALLOCATE = 7,
    GPU_FREE = 8,
    GPU_OPERATION_COUNT
};

/* The host's side of a copy to or from a GPU. */
enum gpu_host_memory { GPU_HOST_UNKNOWN = 0, GPU_HOST_PAGEABLE = 1, GPU_HOST_PINNED = 2 };

/* The device of what no GPU holds, such as pinned host memory. */
#define GPU_NO_DEVICE UINT32_MAX

/* Never 0, which stands for an unknown address. */
static inline uint64_t gpu_pci(uint32_t domain, uint32_t bus, uint32_t device, uint32_t function)
{
    return 1ULL << 48 | (uint64_t)domain << 16 | (bus & 0xff) << 8 | (device & 31) << 3 |
           (function & 7);
}

/* The PCI address is what makes it one GPU across processes and in the polled metrics. */
struct gpu_identity {
    uint32_t ordinal; /* as a process's slices number it; of a polled GPU, as --gpus does */
    uint64_t pci;
    const char *name, *vendor; /* the vendor is "AMD" or "NVIDIA" */
};

/*
 * The polled metrics that the outputs know: X(id, label, unit, and in rocprof-sys its category, its
 * track and its name in rocpd). Any other label is shown too. One of several engines or links has
 * its number after the label, as in `GPU VCN activity [1]`. Energy counts from the first poll.
 */
#define GPU_METRIC_TABLE(X) \
    X(BUSY, "GPU busy", "%", "device_busy_gfx", "GFX Busy", "device_busy_gfx") \
    X(MEMORY_BUSY, "GPU memory busy", "%", "device_busy_umc", "UMC Busy", "device_busy_umc") \
    X(MEDIA_BUSY, "GPU media busy", "%", "device_busy_mm", "MM Busy", "device_busy_mm") \
    X(TEMPERATURE, "GPU temperature", "C", "device_temp", "Temperature", "device_temp") \
    X(POWER, "GPU power", "W", "device_power", "Current Power", "device_power") \
    X(MEMORY, "GPU memory used", "bytes", "device_memory_usage", "Memory Usage", \
      "device_memory_usage") \
    X(VCN, "GPU VCN activity", "%", "device_vcn_activity", "VCN Activity", "device_vcn_activity") \
    X(JPEG, "GPU JPEG activity", "%", "device_jpeg_activity", "JPEG Activity", \
      "device_jpeg_activity") \
    X(CLOCK, "GPU clock", "MHz", "amd_smi", "GFX Clock", "device_gfx_clock") \
    X(MEMORY_CLOCK, "GPU memory clock", "MHz", "amd_smi", "Memory Clock", "device_mem_clock") \
    X(ENERGY, "GPU energy", "J", "amd_smi", "Energy", "device_energy")

#define GPU_ENERGY_LABEL "GPU energy"
