/* What can be read of a device, in the same units whoever made it. */
#pragma once

#include "base/vec.h"

/*
 * X(id, label, unit, whether it is a running total, the words of AMD_SMI_METRICS that choose it,
 * its category in rocprof-sys)
 */
#define SENSORS(X) \
    X(BUSY, "GPU busy", "%", false, "busy", "device_busy_gfx") \
    X(MEMORY_BUSY, "GPU memory busy", "%", false, "busy", "device_busy_umc") \
    X(MEDIA_BUSY, "GPU media busy", "%", false, "busy", "device_busy_mm") \
    X(TEMPERATURE, "GPU temperature", "C", false, "temp", "device_temp") \
    X(POWER, "GPU power", "W", false, "power", "device_power") \
    X(ENERGY, "GPU energy", "J", true, "power energy", "device_power") \
    X(MEMORY, "GPU memory used", "bytes", false, "mem_usage", "device_memory_usage") \
    X(CLOCK, "GPU clock", "MHz", false, "clocks gfx_clock", "") \
    X(MEMORY_CLOCK, "GPU memory clock", "MHz", false, "clocks mem_clock", "") \
    X(VIDEO_BUSY, "GPU VCN activity", "%", false, "vcn_activity", "device_vcn_activity") \
    X(JPEG_BUSY, "GPU JPEG activity", "%", false, "jpeg_activity", "device_jpeg_activity") \
    X(SDMA_TIME, "GPU SDMA time", "ns", true, "sdma_usage", "") \
    X(XGMI_READ, "GPU xGMI read", "bytes", true, "xgmi", "") \
    X(XGMI_WRITTEN, "GPU xGMI written", "bytes", true, "xgmi", "") \
    X(PCIE_WIDTH, "GPU PCIe width", "lanes", false, "pcie", "") \
    X(PCIE_SPEED, "GPU PCIe speed", "GT/s", false, "pcie", "") \
    X(PCIE_BANDWIDTH, "GPU PCIe bandwidth", "raw", false, "pcie", "") \
    X(PCIE_SENT, "GPU PCIe sent", "bytes/s", false, "pcie", "") \
    X(PCIE_RECEIVED, "GPU PCIe received", "bytes/s", false, "pcie", "") \
    X(NIC_BYTES, "", "bytes", true, "", "") \
    X(NIC_COUNT, "", "count", true, "", "")

enum sensor {
#define SENSOR_ID(id, ...) SENSOR_##id,
    SENSORS(SENSOR_ID)
#undef SENSOR_ID
        SENSOR_COUNT
};

struct sensor_kind {
    const char *label, *unit, *choices, *category;
    bool is_total;
};

extern const struct sensor_kind sensor_kinds[SENSOR_COUNT];

typedef uint32_t sensor_set;
#define SENSOR_BIT(sensor) ((sensor_set)1 << (sensor))
#define ALL_SENSORS (SENSOR_BIT(SENSOR_COUNT) - 1)

struct sensor_value {
    enum sensor sensor;
    char label[96]; /* with the number of the engine or the link, if there are several */
    double value;
    char why[256]; /* empty unless it could not be read */
};

/* One look at a device. Values of sensors that are not wanted are passed over. */
struct sensor_values {
    sensor_set wanted;
    VEC(struct sensor_value) list;
};

static inline bool sensors_want(const struct sensor_values *values, enum sensor sensor)
{
    return values->wanted & SENSOR_BIT(sensor);
}

void sensors_add(struct sensor_values *values, enum sensor sensor, double value);
PRINTF_LIKE(4, 5)
void sensors_add_named(struct sensor_values *values, enum sensor sensor, double value,
                       const char *label_format, ...);
PRINTF_LIKE(3, 4)
void sensors_fail(struct sensor_values *values, enum sensor sensor, const char *why_format, ...);
/* Whether a raw field is a driver's mark for "unknown". A wide field may hold a narrow mark. */
bool sensors_is_marker(uint64_t raw);
