/* Compiles only if our declarations of NVML agree with nvml.h. */
#include <nvml.h>
#include <stddef.h>

#include "devices/nvidia/nvml_abi.h"

#define SAME(a, b) _Static_assert((long)(a) == (long)(b), #a)
#define SAME_FIELD(ours, field, theirs, their_field) \
    SAME(sizeof(struct ours), sizeof(theirs)); \
    SAME(offsetof(struct ours, field), offsetof(theirs, their_field)); \
    SAME(sizeof(((struct ours *)0)->field), sizeof(((theirs *)0)->their_field))

SAME(NVML_OK, NVML_SUCCESS);
SAME(NVML_NO_DRIVER, NVML_ERROR_DRIVER_NOT_LOADED);
SAME(NVML_NO_FUNCTION, NVML_ERROR_FUNCTION_NOT_FOUND);
SAME(NVML_GPU_TEMPERATURE, NVML_TEMPERATURE_GPU);
SAME(NVML_SM_CLOCK, NVML_CLOCK_SM);
SAME(NVML_MEMORY_CLOCK, NVML_CLOCK_MEM);
SAME(NVML_PCIE_SENT, NVML_PCIE_UTIL_TX_BYTES);
SAME(NVML_PCIE_RECEIVED, NVML_PCIE_UTIL_RX_BYTES);
SAME(NVML_INSTANT_POWER, NVML_FI_DEV_POWER_INSTANT);
SAME(NVML_UNSIGNED_INT, NVML_VALUE_TYPE_UNSIGNED_INT);
SAME(NVML_MEMORY_VERSION, nvmlMemory_v2);
SAME_FIELD(nvml_pci, domain, nvmlPciInfo_t, domain);
SAME_FIELD(nvml_pci, bus, nvmlPciInfo_t, bus);
SAME_FIELD(nvml_pci, slot, nvmlPciInfo_t, device);
SAME_FIELD(nvml_use, gpu, nvmlUtilization_t, gpu);
SAME_FIELD(nvml_use, memory, nvmlUtilization_t, memory);
SAME_FIELD(nvml_memory, used, nvmlMemory_v2_t, used);
SAME_FIELD(nvml_old_memory, used, nvmlMemory_t, used);
SAME_FIELD(nvml_field, id, nvmlFieldValue_t, fieldId);
SAME_FIELD(nvml_field, type, nvmlFieldValue_t, valueType);
SAME_FIELD(nvml_field, status, nvmlFieldValue_t, nvmlReturn);
SAME_FIELD(nvml_field, value, nvmlFieldValue_t, value);

#define IS_DECLARED(name, parameters) SAME(sizeof(&nvml##name), sizeof(void *));
NVML_FUNCTIONS(IS_DECLARED)
