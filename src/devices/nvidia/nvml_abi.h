/* The part of NVML's interface that is used, so that no header is needed to build. */
#pragma once

#include <stdint.h>

enum { NVML_OK = 0, NVML_NO_DRIVER = 9, NVML_NO_FUNCTION = 13 };
enum { NVML_GPU_TEMPERATURE = 0 };
enum { NVML_SM_CLOCK = 1, NVML_MEMORY_CLOCK = 2 };
enum { NVML_PCIE_SENT = 0, NVML_PCIE_RECEIVED = 1 };
enum { NVML_INSTANT_POWER = 186 };
enum { NVML_UNSIGNED_INT = 1 };

struct nvml_pci {
    char short_id[16];
    uint32_t domain, bus, slot, device_id, subsystem_id;
    char id[32];
};

struct nvml_use {
    uint32_t gpu, memory;
};

struct nvml_memory {
    uint32_t version;
    uint64_t total, reserved, free, used;
};

#define NVML_MEMORY_VERSION ((uint32_t)sizeof(struct nvml_memory) | 2U << 24)

struct nvml_old_memory {
    uint64_t total, free, used;
};

struct nvml_field {
    uint32_t id, scope;
    int64_t time_us, latency_us;
    uint32_t type;
    int status;
    union {
        uint32_t narrow;
        uint64_t wide;
    } value;
};

/* X(the name after "nvml", parameters). Each gives a status. */
#define NVML_FUNCTIONS(X) \
    X(Init_v2, (void)) \
    X(SystemGetDriverVersion, (char *text, unsigned size)) \
    X(SystemGetNVMLVersion, (char *text, unsigned size)) \
    X(DeviceGetCount_v2, (unsigned *count)) \
    X(DeviceGetHandleByIndex_v2, (unsigned index, void **gpu)) \
    X(DeviceGetName, (void *gpu, char *text, unsigned size)) \
    X(DeviceGetUUID, (void *gpu, char *text, unsigned size)) \
    X(DeviceGetPciInfo_v3, (void *gpu, struct nvml_pci *pci)) \
    X(DeviceGetUtilizationRates, (void *gpu, struct nvml_use *use)) \
    X(DeviceGetTemperature, (void *gpu, unsigned sensor, unsigned *degrees)) \
    X(DeviceGetFieldValues, (void *gpu, int count, struct nvml_field *fields)) \
    X(DeviceGetPowerUsage, (void *gpu, unsigned *milliwatts)) \
    X(DeviceGetTotalEnergyConsumption, (void *gpu, uint64_t *millijoules)) \
    X(DeviceGetMemoryInfo_v2, (void *gpu, struct nvml_memory *memory)) \
    X(DeviceGetMemoryInfo, (void *gpu, struct nvml_old_memory *memory)) \
    X(DeviceGetClockInfo, (void *gpu, unsigned clock, unsigned *megahertz)) \
    X(DeviceGetDecoderUtilization, (void *gpu, unsigned *percent, unsigned *period_us)) \
    X(DeviceGetJpgUtilization, (void *gpu, unsigned *percent, unsigned *period_us)) \
    X(DeviceGetCurrPcieLinkWidth, (void *gpu, unsigned *lanes)) \
    X(DeviceGetCurrPcieLinkGeneration, (void *gpu, unsigned *generation)) \
    X(DeviceGetPcieThroughput, (void *gpu, unsigned direction, unsigned *kilobytes_per_s))
