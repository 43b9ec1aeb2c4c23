/* NVIDIA GPUs, through NVML, which comes with the driver. */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "devices/device.h"
#include "devices/nvidia/nvml_abi.h"

static struct {
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define NVML_POINTER(name, parameters) int(*name) parameters;
    NVML_FUNCTIONS(NVML_POINTER)
#undef NVML_POINTER
    const char *(*ErrorString)(int status);
} nvml;

/* An older driver lacks some. */
#define CALL(name, ...) (nvml.name ? nvml.name(__VA_ARGS__) : NVML_NO_FUNCTION)

static const char *explain(int status)
{
    return nvml.ErrorString ? nvml.ErrorString(status) : "an error";
}

static bool start(struct device_search *search)
{
    void *library = dlopen("libnvidia-ml.so.1", RTLD_LAZY);
    char driver[80] = "?", version[80] = "?";

    if (!library) {
        if (!access("/dev/nvidiactl", F_OK))
            snprintf(search->trouble, sizeof(search->trouble), "%s", dlerror());
        return false;
    }
#define NVML_LOOK_UP(name, parameters) nvml.name = dlsym(library, "nvml" #name);
    NVML_FUNCTIONS(NVML_LOOK_UP)
#undef NVML_LOOK_UP
    nvml.ErrorString = dlsym(library, "nvmlErrorString");

    /* A cluster's nodes often have the library whether or not they have a GPU. */
    int status = nvml.Init_v2 ? nvml.Init_v2() : NVML_NO_FUNCTION;
    if (status && status != NVML_NO_DRIVER)
        snprintf(search->trouble, sizeof(search->trouble), "NVML does not start: %s",
                 explain(status));
    if (status)
        return false;
    (void)CALL(SystemGetDriverVersion, driver, sizeof(driver));
    (void)CALL(SystemGetNVMLVersion, version, sizeof(version));
    snprintf(search->versions, sizeof(search->versions), "driver %s, NVML %s", driver, version);
    return true;
}

/* Starting CUDA's driver is slow, but it makes no context, and only it knows its own order. */
static bool ask_cuda_for_order(device_vec *devices)
{
    void *cuda = dlopen("libcuda.so.1", RTLD_LAZY);
    int (*start_driver)(unsigned) = cuda ? dlsym(cuda, "cuInit") : NULL;
    int (*get)(int *, int) = cuda ? dlsym(cuda, "cuDeviceGet") : NULL;
    int (*get_address)(char *, int, int) = cuda ? dlsym(cuda, "cuDeviceGetPCIBusId") : NULL;
    char address[32];

    if (!start_driver || !get || !get_address || start_driver(0))
        return false;
    vec_each (device, devices)
        device->index = DEVICE_HIDDEN;
    for (int index = 0, id; !get(&id, index) && !get_address(address, sizeof(address), id); index++)
        vec_each (device, devices)
            if (device->index == DEVICE_HIDDEN && !strcasecmp(device_address(device).text, address))
                device->index = index;
    return true;
}

static int by_address(const void *a, const void *b)
{
    return COMPARE(((const struct device *)a)->pci, ((const struct device *)b)->pci);
}

/* CUDA puts the fastest first, and GPUs of one model in the order of their addresses. */
static void number_as_cuda_does(device_vec *devices)
{
    const char *visible = getenv("CUDA_VISIBLE_DEVICES"), *order = getenv("CUDA_DEVICE_ORDER");
    bool is_by_address = order && !strcmp(order, "PCI_BUS_ID");
    bool must_ask = visible && strstr(visible, "MIG-");

    vec_sort(devices, by_address);
    vec_each (device, devices) {
        device->index = (int)(device - devices->items);
        must_ask |= !is_by_address && strcmp(device->name, devices->items->name) != 0;
    }
    if (!(must_ask && ask_cuda_for_order(devices)) && visible)
        devices_keep_listed(devices, visible);
}

static void find(struct device_search *search)
{
    unsigned count = 0;
    int status = start(search) ? CALL(DeviceGetCount_v2, &count) : NVML_OK;

    /* A GPU that a batch system keeps from us is refused here, and CUDA does not count it. */
    for (unsigned index = 0; index < count; index++) {
        struct device device = {.family = &nvidia_gpus, .name = "NVIDIA GPU"};
        struct nvml_pci pci = {0};

        status = CALL(DeviceGetHandleByIndex_v2, index, &device.handle);
        if (status)
            continue;
        if (!CALL(DeviceGetPciInfo_v3, device.handle, &pci))
            device.pci = gpu_pci(pci.domain, pci.bus, pci.slot, 0);
        (void)CALL(DeviceGetName, device.handle, device.name, sizeof(device.name));
        (void)CALL(DeviceGetUUID, device.handle, device.uuid, sizeof(device.uuid));
        vec_push(&search->devices, device);
    }
    if (status && !search->devices.count)
        snprintf(search->trouble, sizeof(search->trouble), "NVML lists no GPU: %s",
                 explain(status));
    if (search->devices.count)
        number_as_cuda_does(&search->devices);
}

/* One answer of NVML's. */
struct answer {
    int status;
    uint64_t raw;
    double scale;
};

static struct answer ask_power(void *gpu)
{
    struct nvml_field field = {.id = NVML_INSTANT_POWER};
    unsigned milliwatts = 0;

    /* The older call gives the mean of the last second. */
    if (!CALL(DeviceGetFieldValues, gpu, 1, &field) && !field.status &&
        field.type == NVML_UNSIGNED_INT)
        return (struct answer){NVML_OK, field.value.narrow, 1e-3};

    int status = CALL(DeviceGetPowerUsage, gpu, &milliwatts);
    return (struct answer){status, milliwatts, 1e-3};
}

static struct answer ask_memory(void *gpu)
{
    struct nvml_memory memory = {.version = NVML_MEMORY_VERSION};
    struct nvml_old_memory old = {0};

    /* The older call counts what the driver reserves too. */
    if (!CALL(DeviceGetMemoryInfo_v2, gpu, &memory))
        return (struct answer){NVML_OK, memory.used, 1};

    int status = CALL(DeviceGetMemoryInfo, gpu, &old);
    return (struct answer){status, old.used, 1};
}

static struct answer ask_link_speed(void *gpu)
{
    static const uint64_t tenths[] = {UINT64_MAX, 25, 50, 80, 160, 320, 640, 1280};
    unsigned generation = 0;
    int status = CALL(DeviceGetCurrPcieLinkGeneration, gpu, &generation);

    return (struct answer){status, tenths[generation < ARRAY_SIZE(tenths) ? generation : 0], 0.1};
}

static struct answer ask(void *gpu, enum sensor sensor)
{
    struct answer answer = {.scale = 1};
    unsigned number = 0, period_us;

    switch (sensor) {
    case SENSOR_POWER:
        return ask_power(gpu);
    case SENSOR_MEMORY:
        return ask_memory(gpu);
    case SENSOR_PCIE_SPEED:
        return ask_link_speed(gpu);
    case SENSOR_ENERGY:
        answer.status = CALL(DeviceGetTotalEnergyConsumption, gpu, &answer.raw);
        answer.scale = 1e-3;
        return answer;
    case SENSOR_TEMPERATURE:
        answer.status = CALL(DeviceGetTemperature, gpu, NVML_GPU_TEMPERATURE, &number);
        break;
    case SENSOR_CLOCK:
    case SENSOR_MEMORY_CLOCK:
        answer.status = CALL(DeviceGetClockInfo, gpu,
                             sensor == SENSOR_CLOCK ? NVML_SM_CLOCK : NVML_MEMORY_CLOCK, &number);
        break;
    case SENSOR_VIDEO_BUSY:
        answer.status = CALL(DeviceGetDecoderUtilization, gpu, &number, &period_us);
        break;
    case SENSOR_JPEG_BUSY:
        answer.status = CALL(DeviceGetJpgUtilization, gpu, &number, &period_us);
        break;
    case SENSOR_PCIE_WIDTH:
        answer.status = CALL(DeviceGetCurrPcieLinkWidth, gpu, &number);
        break;
    default:
        answer.status =
            CALL(DeviceGetPcieThroughput, gpu,
                 sensor == SENSOR_PCIE_SENT ? NVML_PCIE_SENT : NVML_PCIE_RECEIVED, &number);
        answer.scale = KIB;
    }
    answer.raw = number;
    return answer;
}

static void add(struct sensor_values *values, enum sensor sensor, struct answer answer)
{
    /* In these fine units, 65535 is a value like any other. */
    bool is_fine = answer.scale != 1 && answer.raw == UINT16_MAX;

    if (answer.status)
        sensors_fail(values, sensor, "NVML says: %s", explain(answer.status));
    else if (sensors_is_marker(answer.raw) && !is_fine)
        sensors_fail(values, sensor, "NVML marks it as unknown");
    else
        sensors_add(values, sensor, (double)answer.raw * answer.scale);
}

static void read_sensors(const struct device *device, struct sensor_values *values)
{
    static const enum sensor asked_alone[] = {
        SENSOR_TEMPERATURE, SENSOR_POWER,        SENSOR_ENERGY,     SENSOR_MEMORY,
        SENSOR_CLOCK,       SENSOR_MEMORY_CLOCK, SENSOR_VIDEO_BUSY, SENSOR_JPEG_BUSY,
        SENSOR_PCIE_WIDTH,  SENSOR_PCIE_SPEED,   SENSOR_PCIE_SENT,  SENSOR_PCIE_RECEIVED};

    if (sensors_want(values, SENSOR_BUSY) || sensors_want(values, SENSOR_MEMORY_BUSY)) {
        struct nvml_use use = {0};
        int status = CALL(DeviceGetUtilizationRates, device->handle, &use);

        add(values, SENSOR_BUSY, (struct answer){status, use.gpu, 1});
        add(values, SENSOR_MEMORY_BUSY, (struct answer){status, use.memory, 1});
    }
    for (size_t i = 0; i < ARRAY_SIZE(asked_alone); i++)
        if (sensors_want(values, asked_alone[i]))
            add(values, asked_alone[i], ask(device->handle, asked_alone[i]));
    sensors_fail(values, SENSOR_SDMA_TIME, "only AMD's GPUs have it");
    sensors_fail(values, SENSOR_XGMI_READ, "only AMD's GPUs have it");
    sensors_fail(values, SENSOR_XGMI_WRITTEN, "only AMD's GPUs have it");
}

const struct device_family nvidia_gpus = {
    .name = "NVIDIA GPU",
    .vendor = "NVIDIA",
    .fix = "see that nvidia-smi works; a container needs the driver's capability 'utility'",
    .costly =
        SENSOR_BIT(SENSOR_ENERGY) | SENSOR_BIT(SENSOR_PCIE_SENT) | SENSOR_BIT(SENSOR_PCIE_RECEIVED),
    .find = find,
    .read = read_sensors,
};
