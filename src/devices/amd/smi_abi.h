/* The part of AMD SMI's interface that is used, so that no header is needed to build. */
#pragma once

#include <stdint.h>

enum { SMI_OK = 0 };
enum { SMI_START_GPUS = 2 };
enum { SMI_VRAM = 0 };

/* Before 26 it has the same size, and begins with a year that is also below 26. */
struct smi_version {
    uint32_t major, minor, release;
    const char *build;
};

/* X(the name after "amdsmi_", parameters). Each gives a status. */
#define SMI_FUNCTIONS(X) \
    X(get_lib_version, (struct smi_version * version)) \
    X(init, (uint64_t flags)) \
    X(status_code_to_string, (int status, const char **text)) \
    X(get_socket_handles, (uint32_t * count, void **sockets)) \
    X(get_processor_handles, (void *socket, uint32_t *count, void **gpus)) \
    X(get_gpu_device_bdf, (void *gpu, uint64_t *address)) \
    X(get_gpu_memory_usage, (void *gpu, int kind, uint64_t *bytes)) \
    X(get_gpu_metrics_info, (void *gpu, void *metrics))

/*
 * X(our field, its member of amdsmi_gpu_metrics_t, width, count, whether each partition has it, its
 * offset in version 26, and in 27). Of two members for one field, a GPU fills one.
 */
#define SMI_METRICS(X) \
    X(HOTSPOT, temperature_hotspot, 2, 1, false, 6, 6) \
    X(BUSY, average_gfx_activity, 2, 1, false, 16, 16) \
    X(MEMORY_BUSY, average_umc_activity, 2, 1, false, 18, 18) \
    X(WATTS, current_socket_power, 2, 1, false, 120, 128) \
    X(WATTS, average_socket_power, 2, 1, false, 22, 22) \
    X(ENERGY, energy_accumulator, 8, 1, false, 24, 24) \
    X(CLOCK, current_gfxclk, 2, 1, false, 54, 54) \
    X(CLOCK, current_gfxclks[0], 2, 1, false, 312, 320) \
    X(MEMORY_CLOCK, current_uclk, 2, 1, false, 58, 58) \
    X(PCIE_WIDTH, pcie_link_width, 2, 1, false, 74, 74) \
    X(PCIE_SPEED, pcie_link_speed, 2, 1, false, 76, 76) \
    X(PCIE_BANDWIDTH, pcie_bandwidth_inst, 8, 1, false, 152, 160) \
    X(XGMI_READ, xgmi_read_data_acc, 8, 8, false, 184, 192) \
    X(XGMI_WRITTEN, xgmi_write_data_acc, 8, 8, false, 248, 256) \
    X(VCN, vcn_activity, 2, 4, false, 122, 130) \
    X(VCN, xcp_stats[0].vcn_busy, 2, 4, true, 592, 608) \
    X(JPEG, jpeg_activity, 2, 32, false, 352, 360) \
    X(JPEG, xcp_stats[0].jpeg_busy, 2, 40, true, 512, 528)

/* A partition's block can grow in a minor version, so its size is known only up to this one. */
enum { SMI_LAST_KNOWN_MINOR = 1 };
enum { SMI_PARTITIONS = 8, SMI_PARTITION_SIZE_26 = 504, SMI_PARTITION_SIZE_27 = 520 };
