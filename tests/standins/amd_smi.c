/*
 * A stand-in for AMD SMI, of the version in SMI_VERSION. It has two GPUs, in the order of their
 * addresses: at bus 05 one whose engines are listed by partition, and at c1 an older one.
 * SMI_CALLS names a file that gets a letter for the start and for each reading of metrics.
 * SMI_FAILS is the letter of the call that fails.
 */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "devices/amd/smi_abi.h"

#define NO_PERMISSION 10

static unsigned buses[] = {0x05, 0xc1};
static struct smi_version own = {.major = 27, .minor = 1};

static int note_call(char letter)
{
    const char *path = getenv("SMI_CALLS"), *fails = getenv("SMI_FAILS");
    FILE *calls = path ? fopen(path, "a") : NULL;

    if (calls) {
        fputc(letter, calls);
        fclose(calls);
    }
    return fails && *fails == letter ? NO_PERMISSION : SMI_OK;
}

int amdsmi_get_lib_version(struct smi_version *version)
{
    char *text = getenv("SMI_VERSION");

    if (text) {
        own.major = (uint32_t)strtoul(text, &text, 10);
        own.minor = (uint32_t)strtoul(text + 1, NULL, 10);
    }
    *version = own;
    return SMI_OK;
}

int amdsmi_init(uint64_t flags)
{
    return flags == SMI_START_GPUS ? note_call('s') : NO_PERMISSION;
}

int amdsmi_status_code_to_string(int status, const char **text)
{
    *text = status == NO_PERMISSION ? "AMDSMI_STATUS_NO_PERM: It is not allowed" : NULL;
    return SMI_OK;
}

int amdsmi_get_socket_handles(uint32_t *count, void **sockets)
{
    *count = 2;
    sockets[0] = &buses[0];
    sockets[1] = &buses[1];
    return SMI_OK;
}

int amdsmi_get_processor_handles(void *socket, uint32_t *count, void **gpus)
{
    *count = 1;
    *gpus = socket;
    return SMI_OK;
}

int amdsmi_get_gpu_device_bdf(const unsigned *bus, uint64_t *address)
{
    *address = *bus << 8;
    return SMI_OK;
}

int amdsmi_get_gpu_memory_usage(const unsigned *bus, int kind, uint64_t *bytes)
{
    *bytes = bus == buses && kind == SMI_VRAM ? 7ULL << 30 : UINT64_MAX;
    return SMI_OK;
}

static void put(char *metrics, const char *name, size_t partition, size_t index, uint64_t value)
{
    bool is_26 = own.major == 26;
    size_t stride = is_26 && own.minor <= 1 ? SMI_PARTITION_SIZE_26 : SMI_PARTITION_SIZE_27;

#define PUT(field, member, width, count, is_by_partition, ...) {#member, width, {__VA_ARGS__}},
    const struct {
        const char *name;
        size_t width, offsets[2];
    } members[] = {SMI_METRICS(PUT){0}}, *member = members;

    while (member->name && strcmp(member->name, name) != 0)
        member++;
    memcpy(metrics + member->offsets[!is_26] + partition * stride + index * member->width, &value,
           member->width);
}

int amdsmi_get_gpu_metrics_info(const unsigned *bus, char *metrics)
{
    memset(metrics, 0xff, 4736);
    put(metrics, "pcie_link_width", 0, 0, 8);
    put(metrics, "pcie_link_speed", 0, 0, 160);
    put(metrics, "temperature_hotspot", 0, 0, 55);
    if (bus == buses) {
        put(metrics, "current_socket_power", 0, 0, 410);
        put(metrics, "pcie_bandwidth_inst", 0, 0, 9);
        put(metrics, "xgmi_read_data_acc", 0, 3, 100);
        put(metrics, "xgmi_write_data_acc", 0, 3, 200);
        put(metrics, "xcp_stats[0].vcn_busy", 0, 1, 33);
        put(metrics, "xcp_stats[0].vcn_busy", 1, 0, 34);
        put(metrics, "xcp_stats[0].jpeg_busy", 0, 39, 44);
    } else {
        put(metrics, "average_socket_power", 0, 0, 210);
        put(metrics, "pcie_bandwidth_inst", 0, 0, UINT32_MAX);
        put(metrics, "vcn_activity", 0, 2, 66);
    }
    return note_call('m');
}
