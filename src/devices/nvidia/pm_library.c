/* Loads the driver and CUPTI, finds the GPUs, and explains CUPTI's refusals. It makes no context.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "devices/nvidia/pm.h"
#include "plugins/cuda/cupti_search.h"

#define CHOOSE_CUPTI "load the CUDA toolkit's module, or set SONDE_CUPTI_LIBRARY to that file"

struct pm_functions pm;

static int (*get_result_string)(int, const char **);
static uint64_t (*read_tick)(void);
static long double ticks_per_ns;

struct driver {
    int (*start)(unsigned);
    int (*get_count)(int *);
    int (*get)(int *, int);
    int (*get_name)(char *, int, int);
    int (*get_attribute)(int *, int, int);
};

uint64_t pm_now(void)
{
    return (uint64_t)(read_tick() / ticks_per_ns);
}

uint64_t pm_tick_of(uint64_t ns)
{
    return (uint64_t)(ns * ticks_per_ns);
}

/* Some versions of CUPTI then give only "unknown error". */
static bool is_kept_for_root(void)
{
    char parameters[8 * KIB];

    return geteuid() &&
           file_read_text(parameters, sizeof(parameters), "/proc/driver/nvidia/params") &&
           strstr(parameters, "RmProfilingAdminOnly: 1");
}

int pm_fail(const struct counting_gpu *gpu, const char *doing, int status)
{
    const char *reason = "no reason";

    if (status == PM_BUSY)
        return error_set(EBUSY,
                         "the counters of GPU %d (%s) are busy: they serve one tool at a time; end "
                         "the other Sonde or Nsight, or run `dcgmi profile --pause`",
                         gpu->index, gpu->name);
    if (status == PM_NO_VIRTUAL_PRIVILEGE)
        return error_set(EACCES, "no permission to read the counters of a virtual NVIDIA GPU; ask "
                                 "the host's administrator to enable profiling for this machine");
    if (status == PM_NO_PRIVILEGE || (status == PM_UNKNOWN && is_kept_for_root()))
        return error_set(EACCES, "no permission to read the counters of NVIDIA GPUs; run with "
                                 "CAP_SYS_ADMIN, or load the nvidia module with the option "
                                 "NVreg_RestrictProfilingToAdminUsers=0");
    get_result_string(status, &reason);
    return error_set(EIO,
                     "CUPTI cannot %s GPU %d (%s): %s; it needs a whole GPU that no other profiler "
                     "uses, and a libcupti as new as the GPU and no newer than the driver",
                     doing, gpu->index, gpu->name, reason);
}

static int load_cupti(const char *chosen)
{
    void *library = cupti_open(chosen);

    if (!library && *chosen)
        return error_set(ENOENT, "cannot load the CUPTI library: %s; correct SONDE_CUPTI_LIBRARY",
                         dlerror());
    if (!library)
        return error_set(ENOENT, "the counters of NVIDIA GPUs need libcupti.so of CUDA 12.6 or "
                                 "later, and none could be loaded; " CHOOSE_CUPTI);

    int (*get_version)(uint32_t *) = dlsym(library, "cuptiGetVersion");
    int (*set_clock)(uint64_t(*)(void)) = dlsym(library, "cuptiActivityRegisterTimestampCallback");

    get_result_string = dlsym(library, "cuptiGetResultString");
    bool is_whole = get_version && set_clock && get_result_string && !get_version(&pm.version) &&
                    pm.version >= CUPTI_VERSION_12_6;
#define X(name, type) is_whole = is_whole && (pm.name = dlsym(library, "cupti" #name));
    PM_FUNCTIONS(X)
#undef X
    if (!is_whole)
        return error_set(ENOTSUP, "the counters of NVIDIA GPUs need libcupti.so of CUDA 12.6 or "
                                  "later, and the one that was found is older; " CHOOSE_CUPTI);
    /* It applies to samples only if it is set before the driver starts. */
    if (set_clock(pm_now))
        return error_set(EIO, "CUPTI does not accept Sonde's clock; set SONDE_CUPTI_LIBRARY to "
                              "another libcupti.so");
    return 0;
}

static bool load_driver(struct driver *driver)
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW);

    return library && (driver->start = dlsym(library, "cuInit")) &&
           (driver->get_count = dlsym(library, "cuDeviceGetCount")) &&
           (driver->get = dlsym(library, "cuDeviceGet")) &&
           (driver->get_name = dlsym(library, "cuDeviceGetName")) &&
           (driver->get_attribute = dlsym(library, "cuDeviceGetAttribute"));
}

static int attribute(const struct driver *driver, int handle, int which)
{
    int value = 0;

    return driver->get_attribute(&value, which, handle) ? 0 : value;
}

static int add_gpu(const struct driver *driver, int index, counting_gpus *gpus)
{
    struct counting_gpu gpu = {.family = &nvidia_counting, .index = index};
    struct pm_chip chip = {.device = (size_t)index};
    int handle = index;

    driver->get(&handle, index);
    driver->get_name(gpu.name, sizeof(gpu.name) - 1, handle);
    gpu.pci = gpu_pci((uint32_t)attribute(driver, handle, DEVICE_PCI_DOMAIN),
                      (uint32_t)attribute(driver, handle, DEVICE_PCI_BUS),
                      (uint32_t)attribute(driver, handle, DEVICE_PCI_SLOT), 0);

    struct pm_nothing nothing = {0};
    int status = index ? 0 : PM_CALL(ProfilerInitialize, &nothing);
    if (status)
        return pm_fail(&gpu, "prepare to count on", status);
    /* One GPU that CUPTI does not know must not hide the others. */
    if (!PM_CALL(DeviceGetChipName, &chip))
        snprintf(gpu.architecture, sizeof(gpu.architecture), "%s", chip.name);

    struct pm_gpu *state = gpu.state = must_calloc(1, sizeof(*state));
    state->capability =
        10 * attribute(driver, handle, DEVICE_MAJOR) + attribute(driver, handle, DEVICE_MINOR);
    state->clock_khz = attribute(driver, handle, DEVICE_CLOCK_KHZ);
    vec_push(gpus, gpu);
    return 0;
}

static int find(const struct counting_place *place, counting_gpus *gpus)
{
    struct driver driver;
    int count = 0;

    if (!load_driver(&driver))
        return error_set(ENODEV, "NVIDIA's driver (libcuda.so.1) is not installed");
    read_tick = place->tick;
    ticks_per_ns = place->ticks_per_ns;
    /* A tool that is meant for the program must not load here. */
    unsetenv("CUDA_INJECTION64_PATH");

    /* Nodes without a GPU often have the driver, and a missing CUPTI does not matter there. */
    int status = load_cupti(place->library ? place->library : ""), started = driver.start(0);
    if (started && started != CUDA_NO_DEVICE && started != CUDA_IS_STUB &&
        !access("/dev/nvidiactl", F_OK))
        return error_set(EIO, "NVIDIA's driver does not start (CUDA error %d); see nvidia-smi",
                         started);
    if (started || driver.get_count(&count) || !count)
        return error_set(ENODEV, "NVIDIA's driver shows no GPU%s",
                         getenv("CUDA_VISIBLE_DEVICES") ? "; check CUDA_VISIBLE_DEVICES" : "");
    for (int index = 0; !status && index < count; index++)
        status = add_gpu(&driver, index, gpus);
    return status;
}

const struct counting_family nvidia_counting = {
    .vendor = "NVIDIA",
    .folder = "nvidia",
    .why_all_zero = "the program did no such work on this GPU; check which GPU it uses",
    .find = find,
    .list = pm_list,
    .look_up = pm_look_up,
    .check = pm_check,
    .start = pm_start,
    .collect = pm_collect,
};
