#include "recorder/install.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/hash.h"
#include "base/text.h"
#include "binary/patch/choice.h"
#include "recorder/causal/function_points.h"
#include "recorder/counter_plan.h"
#include "recorder/gpu_filter.h"
#include "recorder/parallel_choice.h"
#include "recorder/readings.h"
#include "recorder/rocm_sdk.h"
#include "recorder/shmem_lists.h"
#include "recorder/timebase.h"

/* LD_PRELOAD cannot quote, so a path with these in it is reached through a link. */
#define PRELOAD_SPECIALS " :$"

static int link_from_plain_path(char folder[PATH_MAX])
{
    char *home = folder_private_in("/tmp");
    char *link =
        must_format("%s/%016" PRIx64, home ? home : "", hash_bytes(folder, strlen(folder), 0));
    int status = 0;

    if (!home || (symlink(folder, link) && errno != EEXIST))
        status = error_set(EINVAL,
                           "cannot preload from %s, nor link to it from /tmp; move Sonde to a path "
                           "with no space, colon or dollar sign",
                           folder);
    snprintf(folder, PATH_MAX, "%s", link);
    free(home);
    free(link);
    return status;
}

int install_find_libraries(char folder[PATH_MAX])
{
    char *prefix = folder_of_installation();

    if (!prefix)
        return error_set(errno, "cannot find where sonde is installed; mount /proc");

    char *wanted = must_format("%s/lib/sonde", prefix);
    free(prefix);

    int status =
        realpath(wanted, folder)
            ? 0
            : error_set(errno, "cannot find Sonde's libraries in %s; install it again", wanted);
    free(wanted);
    return !status && strpbrk(folder, PRELOAD_SPECIALS) ? link_from_plain_path(folder) : status;
}

/* Adds a library to a list that colons separate. */
static int add_library(char *list, size_t size, const char *folder, const char *name)
{
    char *path = must_format("%s/libsonde-%s.so", folder, name);
    size_t used = strlen(list);
    int status = 0;

    if (access(path, R_OK))
        status = error_set(errno, "cannot read %s: %s; install Sonde again", path, strerror(errno));
    else
        snprintf(list + used, size - used, "%s%s", used ? ":" : "", path);
    free(path);
    return status;
}

bool install_has_nvidia_driver(void)
{
    const char *search_path = getenv("LD_LIBRARY_PATH");
    text_vec folders = text_split(search_path ? search_path : "", ":");
    bool found = !access("/dev/nvidiactl", F_OK) || !access("/dev/dxg", F_OK);

    vec_each (folder, &folders) {
        char *driver = must_format("%s/libcuda.so.1", *folder);

        found |= !access(driver, F_OK);
        free(driver);
    }
    text_vec_free(&folders);
    return found;
}

static int add_kokkos_tool(struct wire_settings *wire, const char *folder)
{
    struct wire_parallel *parallel = &wire->parallel;
    int status =
        add_library(parallel->kokkos_tool, sizeof(parallel->kokkos_tool), folder, "kokkos");

    return status ? status
                  : add_library(wire->preload, sizeof(wire->preload), folder, "kokkos-gate");
}

static int add_rocm_tool(struct wire_settings *wire, const char *folder)
{
    const char *sdk = rocm_sdk_find()->path;

    if (!sdk)
        return 0;
    snprintf(wire->rocm_sdk, sizeof(wire->rocm_sdk), "%s", sdk);

    int status = add_library(wire->rocm_tool, sizeof(wire->rocm_tool), folder, "rocm");
    return status ? status : add_library(wire->preload, sizeof(wire->preload), folder, "rocm-gate");
}

static bool wants_thread_calls(const struct wire_parallel *parallel)
{
    for (enum parallel_source source = PARALLEL_LOCK_WAITS; source <= PARALLEL_JOINS; source++)
        if (wire_parallel_wants(parallel, source))
            return true;
    return false;
}

static int resolve_selected_regions(const struct settings *settings, struct wire_settings *wire)
{
    const char *names = setting_text(settings, SETTING_SELECTED_REGIONS);
    size_t size = strlen(names), most = sizeof(wire->selected_regions) - 2;

    if (size > most)
        return error_set(E2BIG, "%s is longer than %zu bytes; select fewer regions",
                         settings->values[SETTING_SELECTED_REGIONS].origin, most);

    text_vec list = text_split(names, ",");
    char *end = wire->selected_regions;
    vec_each (name, &list) {
        const char *start = *name + strspn(*name, " ");

        end = *start ? stpcpy(end, start) + 1 : end;
    }
    text_vec_free(&list);
    return 0;
}

int install_resolve_settings(const struct settings *settings, struct wire_settings *wire)
{
    bool samples = setting_is_on(settings, SETTING_USE_SAMPLING);
    const char *cupti = setting_text(settings, SETTING_CUPTI_LIBRARY);
    char *folder = wire->library_folder;

    *wire = (struct wire_settings){
        .sample_period_ns =
            samples ? (uint64_t)(1e9 / setting_number(settings, SETTING_SAMPLING_FREQ)) : 0,
        .kernel_tick_ns = timebase_kernel_tick_ns(),
        .use_cycle_counter = setting_is_on(settings, SETTING_USE_CYCLE_COUNTER) &&
                             timebase_cycle_counter_is_steady(),
        .use_perf_events = setting_is_on(settings, SETTING_USE_PERF_EVENTS),
        .python_stacks = setting_is_on(settings, SETTING_PYTHON_STACKS),
        .sample_waits = samples && setting_is_on(settings, SETTING_SAMPLING_REALTIME),
        .spare_chunks = (uint32_t)((size_t)setting_number(settings, SETTING_BUFFER_SIZE_KB) * KIB /
                                   WIRE_CHUNK_SIZE),
        .owner_uid = geteuid(),
        .starts_paused = !setting_is_on(settings, SETTING_INIT_ENABLED),
        .wants_probes = choice_is_wanted(settings) || function_points_are_wanted(settings),
        .counts_functions = function_points_are_wanted(settings),
        .counts_progress = setting_is_on(settings, SETTING_USE_CAUSAL),
        .wants_arguments = !setting_lists(settings, SETTING_KEEP_TIMELINE, "false"),
        .counts_gpu_regions = *setting_text(settings, SETTING_GPU_COUNTER_GROUP) != '\0',
        .gpu = gpu_choice_resolve(settings),
    };
    wire->gpu.enables_spm = setting_is_on(settings, SETTING_ROCM_SPM_BETA_ENABLED) &&
                            *setting_text(settings, SETTING_ROCM_SPM_EVENTS);
    if (*cupti && !realpath(cupti, wire->cupti_library))
        return error_set(errno, "cannot find the CUPTI library %s: %s; correct %s", cupti,
                         strerror(errno), settings->values[SETTING_CUPTI_LIBRARY].origin);

    int status = resolve_selected_regions(settings, wire);
    if (!status)
        status = gpu_filter_check(settings);
    if (!status)
        status = shmem_lists_check(settings);
    if (!status)
        status = parallel_choice_resolve(settings, &wire->parallel);
    if (!status)
        status = counter_plan(settings, &wire->counters);
    /* An overflow takes the timers' place, unless one of them was asked for too. */
    if (wire->counters.overflow_period && !wire->sample_waits &&
        !setting_is_on(settings, SETTING_SAMPLING_CPUTIME))
        wire->sample_period_ns = 0;
    readings_choose(settings, wire);
    if (!status)
        status = install_find_libraries(folder);
    if (!status)
        status = add_library(wire->preload, sizeof(wire->preload), folder, "runtime");
    /* Before the locks, so that a pause is not taken for a wait. */
    if (!status && wire->counts_progress)
        status = add_library(wire->preload, sizeof(wire->preload), folder, "causal");
    /* Before the waits, which name each call after the function that they find behind them. */
    if (!status && wants_thread_calls(&wire->parallel))
        status = add_library(wire->preload, sizeof(wire->preload), folder, "locks");
    if (!status && wire->sample_waits)
        status = add_library(wire->preload, sizeof(wire->preload), folder, "waits");
    if (!status && (wire_parallel_wants(&wire->parallel, PARALLEL_OPENMP) || wire->counts_progress))
        status = add_library(wire->preload, sizeof(wire->preload), folder, "openmp");
    if (!status && setting_is_on(settings, SETTING_USE_ROCM) && install_has_nvidia_driver())
        status = add_library(wire->cuda_injection, sizeof(wire->cuda_injection), folder, "cuda");
    if (!status && setting_is_on(settings, SETTING_USE_ROCM))
        status = add_rocm_tool(wire, folder);
    if (!status && wire_parallel_wants(&wire->parallel, PARALLEL_KOKKOS))
        status = add_kokkos_tool(wire, folder);
    if (!status && wire_parallel_wants(&wire->parallel, PARALLEL_MPI))
        status = add_library(wire->preload, sizeof(wire->preload), folder, "mpi");
    if (!status && wire_parallel_wants(&wire->parallel, PARALLEL_SHMEM))
        status = add_library(wire->preload, sizeof(wire->preload), folder, "shmem");
    if (!status && wire_parallel_wants(&wire->parallel, PARALLEL_UCX))
        status = add_library(wire->preload, sizeof(wire->preload), folder, "ucx");
    return status;
}
