/* sonde doctor --gpu: each GPU's sensors, and a traced and a counted test of each vendor's runtime.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <math.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "analysis/counter_history.h"
#include "base/clock.h"
#include "cli/doctor.h"
#include "devices/amd/smi.h"
#include "devices/device.h"
#include "recorder/rocm_sdk.h"

#define OPERATIONS 3
#define KERNEL_NAME "sonde_self_test"

enum { WORKLOAD_DONE, WORKLOAD_HAS_NO_LIBRARY = 3, WORKLOAD_FAILED };

static const char kernel_source[] = ".version 6.0\n.target sm_50\n.address_size 64\n"
                                    ".visible .entry " KERNEL_NAME "() { ret; }\n";

static void *runtime;

static void *find_call(const char *name)
{
    void *call = dlsym(runtime, name);

    if (call)
        return call;
    doctor_say(false, "runtime", NULL, "it lacks %s", name);
    exit(WORKLOAD_FAILED);
}

static void check_call(const char *name, int status)
{
    if (!status)
        return;
    doctor_say(false, "runtime", "see that programs can use the GPU without Sonde",
               "%s gives error %d", name, status);
    exit(WORKLOAD_FAILED);
}

/* Ends the workload if the call fails. */
#define CALL(name, types, ...) check_call(name, ((int(*) types)find_call(name))(__VA_ARGS__))

static void say_runtime(const char *call, int version)
{
    Dl_info place = {.dli_fname = "?"};

    dladdr(find_call(call), &place);
    doctor_say(true, "runtime", NULL, "%s, version %d", place.dli_fname, version);
}

static int launch_with_cuda(void)
{
    void *context = NULL, *module = NULL, *kernel = NULL;
    int device = 0, version = 0;

    runtime = dlopen("libcuda.so.1", RTLD_NOW);
    if (!runtime)
        return WORKLOAD_HAS_NO_LIBRARY;
    CALL("cuInit", (unsigned), 0);
    CALL("cuDriverGetVersion", (int *), &version);
    say_runtime("cuInit", version);
    CALL("cuDeviceGet", (int *, int), &device, 0);
    CALL("cuDevicePrimaryCtxRetain", (void **, int), &context, device);
    CALL("cuCtxSetCurrent", (void *), context);
    CALL("cuModuleLoadData", (void **, const void *), &module, kernel_source);
    CALL("cuModuleGetFunction", (void **, void *, const char *), &kernel, module, KERNEL_NAME);
    for (int i = 0; i < OPERATIONS; i++)
        CALL("cuLaunchKernel",
             (void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void *,
              void **, void **),
             kernel, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL);
    CALL("cuStreamSynchronize", (void *), NULL);
    return WORKLOAD_DONE;
}

/* A kernel of ours would need a compiler, but HIP fills memory with one of its own. */
static int fill_with_hip(void)
{
    const char *root = getenv("ROCM_PATH");
    char *installed = must_format("%s/lib/libamdhip64.so", root ? root : "/opt/rocm");
    const char *names[] = {"libamdhip64.so", installed, "libamdhip64.so.7", "libamdhip64.so.6"};
    void *memory = NULL;
    int version = 0;

    for (size_t i = 0; i < ARRAY_SIZE(names) && !runtime; i++)
        runtime = dlopen(names[i], RTLD_NOW);
    free(installed);
    if (!runtime)
        return WORKLOAD_HAS_NO_LIBRARY;
    CALL("hipRuntimeGetVersion", (int *), &version);
    say_runtime("hipRuntimeGetVersion", version);
    CALL("hipMalloc", (void **, size_t), &memory, MIB);
    for (int i = 0; i < OPERATIONS; i++)
        CALL("hipMemset", (void *, int, size_t), memory, i, MIB);
    CALL("hipStreamSynchronize", (void *), NULL);
    return WORKLOAD_DONE;
}

/* The name of the file behind the links holds its version. */
static int say_if_tracer(struct dl_phdr_info *library, size_t size, void *unused)
{
    const char *name = basename(library->dlpi_name);
    char path[PATH_MAX];

    (void)size, (void)unused;
    if (text_starts_with(name, "libcupti.so") || text_starts_with(name, "librocprofiler-sdk.so"))
        doctor_say(true, "traced with", NULL, "%s",
                   realpath(library->dlpi_name, path) ? path : library->dlpi_name);
    return 0;
}

int doctor_run_gpu_workload(const char *vendor)
{
    int status = strcmp(vendor, amd_gpus.vendor) ? launch_with_cuda() : fill_with_hip();

    dl_iterate_phdr(say_if_tracer, NULL);
    return status;
}

/* CUPTI is chosen in the program, so only the test can tell of it. */
static void check_rocm_sdk(void)
{
    const struct rocm_sdk *sdk = rocm_sdk_find();
    const char *why = sdk->failure ? sdk->failure : "librocprofiler-sdk.so was not found";

    doctor_say(sdk->path, "tracing library", "install ROCm 7's rocprofiler-sdk, and set ROCM_PATH",
               "%s", sdk->path ? sdk->path : why);
}

static bool check_tracing(const struct device_family *family)
{
    bool is_amd = family == &amd_gpus;
    const char *call = is_amd ? "hipMemset" : "cuLaunchKernel";
    enum category wanted = is_amd ? CATEGORY_GPU_COPY : CATEGORY_GPU_KERNEL;
    char *vendor = must_strdup(family->vendor);
    uint64_t calls = 0, done = 0;
    struct self_test test;

    if (is_amd)
        check_rocm_sdk();
    self_test_run(&test, "--rocm=hip_api,kernel_dispatch,memory_copy", DOCTOR_GPU_WORKLOAD, vendor);
    vec_each (note, &test.run.notes)
        if (strstr(note->what, vendor))
            doctor_say(false, "tracing", note->fix, "%s: %s", note->what, note->why);
    vec_each (region, &test.profile.regions) {
        calls += strcmp(region->label->name, call) ? 0 : region->calls;
        done += region->label->category == wanted ? region->calls : 0;
    }

    /* HIP may split a fill. */
    bool works = test.status == WORKLOAD_DONE && calls == OPERATIONS &&
                 (is_amd ? done >= OPERATIONS : done == OPERATIONS);
    if (test.status == WORKLOAD_HAS_NO_LIBRARY)
        doctor_say(false, "traced test", "put its folder in LD_LIBRARY_PATH",
                   "not run, since %s cannot be loaded",
                   is_amd ? "libamdhip64.so" : "libcuda.so.1");
    else if (test.status != WORKLOAD_DONE)
        doctor_say(false, "traced test", NULL, "it ended with status %d", test.status);
    else
        doctor_say(works, "traced test", "mend what is said above, or report this whole output",
                   "%d calls of %s were recorded as %s calls and %s %s", OPERATIONS, call,
                   text_of_count(calls).text, text_of_count(done).text,
                   is_amd ? "memsets" : "kernels");
    self_test_free(&test);
    free(vendor);
    return works;
}

/* The traced test has said all that the workload has to say. */
static void run_silently(struct self_test *test, char *flag, char *vendor)
{
    int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
    int out = dup(STDOUT_FILENO), errors = dup(STDERR_FILENO);

    fflush(stdout);
    dup2(nowhere, STDOUT_FILENO);
    dup2(nowhere, STDERR_FILENO);
    self_test_run(test, flag, DOCTOR_GPU_WORKLOAD, vendor);
    dup2(out, STDOUT_FILENO);
    dup2(errors, STDERR_FILENO);
    close(nowhere);
    close(out);
    close(errors);
}

static void say_count(struct run *run, struct counter_history *history, uint32_t index)
{
    const struct run_counter_set *set = &run->counter_sets.items[index];
    struct counter_totals totals = counter_history_totals(history, index);
    struct counter_extent extent = counter_history_extent(history, index);

    counter_history_add_window(history, &totals, extent.start, extent.end);

    struct formula_result count = counter_totals_value(&totals, 0);
    if (!isnan(count.value))
        doctor_say(true, "counted test", NULL, "%s on GPU %u was %.0f, in %s samples",
                   set->set.columns[0].name, run->gpus.items[set->gpu - 1].index, count.value,
                   text_of_count(extent.samples).text);
    counter_totals_free(&totals);
}

/* Many machines keep counters for root, and that is no fault of the installation. */
static void check_counting(const struct device_family *family)
{
    char *flag = must_format("--gpu-perf-counters=%s",
                             family == &amd_gpus ? "GRBM_GUI_ACTIVE" : "gr__cycles_active");
    char *vendor = must_strdup(family->vendor);
    struct self_test test;

    run_silently(&test, flag, vendor);
    vec_each (note, &test.run.notes)
        if (strstr(note->what, "count"))
            doctor_say(false, "counted test", note->fix, "%s", note->why);

    struct counter_history *history = test.is_open ? counter_history_of(&test.run) : NULL;
    for (uint32_t i = 0; history && i < test.run.counter_sets.count; i++)
        say_count(&test.run, history, i);
    if (!test.is_open)
        doctor_say(false, "counted test", NULL, "not run, since the traced test cannot run");
    self_test_free(&test);
    free(vendor);
    free(flag);
}

static double seconds_since(uint64_t ns)
{
    return seconds_of_ns(clock_ns(CLOCK_MONOTONIC) - ns);
}

/* The engines or links of one sensor share a line. */
static void say_sensors(const struct sensor_values *values)
{
    text_vec numbers = {0};

    vec_each (value, &values->list) {
        const struct sensor_kind *kind = &sensor_kinds[value->sensor];
        const char *label = *kind->label ? kind->label + strlen("GPU ") : value->label;
        char *subject = must_format("  %s", label);

        vec_push(&numbers,
                 *value->why ? must_strdup(value->why) : must_format("%.15g", value->value));
        if (!*kind->label || value == vec_last(&values->list) || value[1].sensor != value->sensor) {
            char *text = text_join(&numbers, " ");

            doctor_say(!*value->why, subject, NULL, "%s%s%s%s", text, *value->why ? "" : " ",
                       *value->why ? "" : kind->unit,
                       !*value->why && kind->is_total ? " so far" : "");
            free(text);
            text_vec_free(&numbers);
        }
        free(subject);
    }
}

static void check_device(const struct device *device)
{
    struct sensor_values values = {.wanted = ALL_SENSORS};
    uint64_t began = clock_ns(CLOCK_MONOTONIC);
    char subject[32] = "hidden GPU";

    if (device->index != DEVICE_HIDDEN) {
        snprintf(subject, sizeof(subject), "%s %d", device->pci ? "GPU" : "NIC", device->index);
        device->family->read(device, &values);
    }
    doctor_say(true, subject, NULL, "%s at %s%s%s", device->name,
               device->family == &ai_nics ? device->uuid : device_address(device).text,
               values.list.count ? ", read in " : "",
               values.list.count ? text_of_duration(seconds_since(began)).text : "");
    say_sensors(&values);
    vec_free(&values.list);
}

static void check_amd_smi(void)
{
    const struct smi_state *smi = smi_start();

    doctor_say(smi->is_ready, "AMD SMI",
               "it is needed only for what sysfs fails to give; set ROCM_PATH to ROCm 7 or later",
               "%s%s", smi->is_ready ? "" : "libamd_smi.so ", smi->text);
}

/* Gives how many there are. */
static size_t check_family(const struct device_family *family, const struct settings *settings)
{
    struct device_search search = {.sysfs_root = setting_text(settings, SETTING_SYSFS_ROOT)};
    uint64_t began = clock_ns(CLOCK_MONOTONIC);

    family->find(&search);

    size_t count = search.devices.count;
    if (count)
        doctor_say(true, family->name, NULL, "%zu found in %s%s%s", count,
                   text_of_duration(seconds_since(began)).text, *search.versions ? "; " : "",
                   search.versions);
    else
        doctor_say(false, family->name, *search.trouble ? family->fix : NULL, "%s",
                   *search.trouble ? search.trouble : "none found");
    if (count && family == &amd_gpus)
        check_amd_smi();
    vec_each (device, &search.devices)
        check_device(device);
    vec_free(&search.devices);
    return count;
}

bool doctor_check_gpus(const struct settings *settings)
{
    static const char *const variables[] = {"CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER",
                                            "HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES",
                                            "ROCM_PATH"};
    bool has_any = false, works = true;
    struct utsname system;

    if (!uname(&system))
        doctor_say(true, "kernel", NULL, "%s", system.release);
    for (size_t i = 0; i < ARRAY_SIZE(variables); i++)
        if (getenv(variables[i]))
            doctor_say(true, "environment", NULL, "%s=%s", variables[i], getenv(variables[i]));
    for (size_t i = 0; i < ARRAY_SIZE(GPU_FAMILIES); i++) {
        if (!check_family(GPU_FAMILIES[i], settings))
            continue;
        has_any = true;
        works &= check_tracing(GPU_FAMILIES[i]);
        check_counting(GPU_FAMILIES[i]);
    }
    check_family(&ai_nics, settings);
    return has_any && works;
}
