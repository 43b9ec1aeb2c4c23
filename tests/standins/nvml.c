/*
 * A stand-in for NVML, and for the calls of CUDA's driver that give its order of GPUs. It has three
 * GPUs, listed against the order of their addresses. The last has faults, and with NVML_MIXED is of
 * a faster model. NVML_STARTED names a file to create at start-up, and NVML_HANGS makes that
 * endless. NVML_FAULT is crash, abort, exit or hang, and comes at the look at a GPU's use that
 * NVML_FAULT_AT counts to, or with 0 at start-up.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "devices/nvidia/nvml_abi.h"

#define NOT_SUPPORTED 3

static struct gpu {
    unsigned number, bus;
} gpus[] = {{1, 0x4b}, {0, 0x0a}, {2, 0xc3}};

static int give(unsigned *place, unsigned value)
{
    *place = value;
    return NVML_OK;
}

static void fail_if_due(long look)
{
    const char *fault = getenv("NVML_FAULT"), *due = getenv("NVML_FAULT_AT");

    if (!fault || !due || strtol(due, NULL, 10) != look)
        return;
    if (!strcmp(fault, "crash"))
        *(volatile char *)mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 0;
    if (!strcmp(fault, "abort"))
        abort();
    if (!strcmp(fault, "exit"))
        exit(0);
    for (;;)
        pause();
}

const char *nvmlErrorString(int status)
{
    return status == NOT_SUPPORTED ? "Not Supported" : "Function Not Found";
}

int nvmlInit_v2(void)
{
    FILE *file = getenv("NVML_STARTED") ? fopen(getenv("NVML_STARTED"), "w") : NULL;

    if (file)
        fclose(file);
    while (getenv("NVML_HANGS"))
        pause();
    fail_if_due(0);
    return NVML_OK;
}

int nvmlSystemGetDriverVersion(char *text, unsigned size)
{
    return snprintf(text, size, "555.5") < 0;
}

int nvmlDeviceGetCount_v2(unsigned *count)
{
    return give(count, 3);
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, struct gpu **gpu)
{
    *gpu = &gpus[index];
    return NVML_OK;
}

int nvmlDeviceGetName(struct gpu *gpu, char *text, unsigned size)
{
    return snprintf(text, size, gpu->number == 2 && getenv("NVML_MIXED") ? "Fast" : "Stand-in") < 0;
}

int nvmlDeviceGetUUID(struct gpu *gpu, char *text, unsigned size)
{
    return snprintf(text, size, "GPU-abc%u-0000", gpu->number) < 0;
}

int nvmlDeviceGetPciInfo_v3(struct gpu *gpu, struct nvml_pci *pci)
{
    *pci = (struct nvml_pci){.bus = gpu->bus};
    return NVML_OK;
}

int nvmlDeviceGetUtilizationRates(struct gpu *gpu, struct nvml_use *use)
{
    static long looks;

    fail_if_due(++looks);
    *use = (struct nvml_use){80 + gpu->number, gpu->number == 2 ? UINT16_MAX : 30};
    return NVML_OK;
}

int nvmlDeviceGetTemperature(struct gpu *gpu, unsigned sensor, unsigned *degrees)
{
    return sensor || gpu->number == 2 ? NOT_SUPPORTED : give(degrees, 60 + gpu->number);
}

int nvmlDeviceGetPowerUsage(struct gpu *gpu, unsigned *milliwatts)
{
    return give(milliwatts, 250500 + 1000 * gpu->number);
}

/* It rises by 7 J once, after the first look. */
int nvmlDeviceGetTotalEnergyConsumption(struct gpu *gpu, uint64_t *millijoules)
{
    static unsigned looks[3];

    *millijoules = 5000000000 + (looks[gpu->number]++ ? 7000 : 0);
    return NVML_OK;
}

int nvmlDeviceGetMemoryInfo_v2(struct gpu *gpu, struct nvml_memory *memory)
{
    memory->used = (5ULL + gpu->number) << 30;
    return memory->version != NVML_MEMORY_VERSION;
}

int nvmlDeviceGetClockInfo(struct gpu *gpu, unsigned clock, unsigned *megahertz)
{
    return give(megahertz, (clock == NVML_SM_CLOCK ? 1980 : 2619) + gpu->number);
}

int cuInit(unsigned flags)
{
    return (int)flags;
}

int cuDeviceGet(int *device, int index)
{
    *device = index;
    return index > 2;
}

int cuDeviceGetPCIBusId(char *text, int size, int device)
{
    return snprintf(text, (size_t)size, "0000:%02X:00.0", gpus[2 - device].bus) < 0;
}
