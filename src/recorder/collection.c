#include "recorder/collection.h"

#include <math.h>
#include <string.h>

#include "base/text.h"
#include "recorder/metrics.h"

#define FOR_EVER 1e15

/* Ours first, and then those of rocprof-sys that cover it. */
static const char *const category_names[CATEGORY_COUNT] = {
    [CATEGORY_ARGUMENT] = "",
    [CATEGORY_USER] = "user",
    [CATEGORY_PROCESS] = "", /* metrics and measures are chosen one by one */
    [CATEGORY_GPU_API] = "gpu_api rocm rocm_hip_api",
    [CATEGORY_GPU_KERNEL] = "gpu_kernel rocm rocm_kernel_dispatch",
    [CATEGORY_GPU_COPY] = "gpu_copy rocm rocm_memory_copy",
    [CATEGORY_PROGRESS] = "progress causal",
    [CATEGORY_MEASURE] = "",
    [CATEGORY_COUNTER] = "thread_hardware_counter",
    [CATEGORY_NODE] = "",
    [CATEGORY_HOST] = "host",
    [CATEGORY_COVERAGE] = "host",
    [CATEGORY_GPU_DRIVER_API] = "gpu_driver_api rocm rocm_hsa_api",
    [CATEGORY_GPU_MARKER] = "gpu_marker rocm rocm_marker_api",
    [CATEGORY_COLLECTIVE] = "collective rocm rocm_rccl_api rccl",
    [CATEGORY_GPU_ALLOCATION] = "gpu_allocation rocm rocm_memory_allocate",
    [CATEGORY_GPU_SCRATCH] = "gpu_scratch rocm rocm_scratch_memory",
    [CATEGORY_GPU_METRIC] = "",
    [CATEGORY_MPI] = "mpi",
    [CATEGORY_OPENMP] = "ompt",
    [CATEGORY_KOKKOS] = "kokkos",
    [CATEGORY_PTHREAD] = "pthread",
    [CATEGORY_SHMEM] = "shmem",
    [CATEGORY_UCX] = "ucx",
    [CATEGORY_PYTHON] = "python",
};

bool collection_lists_any(const struct settings *settings, enum setting_id id, const char *names)
{
    text_vec list = text_split(names, " ");
    bool found = false;

    vec_each (name, &list)
        found |= setting_lists(settings, id, *name);
    text_vec_free(&list);
    return found;
}

bool collection_leaves_out(const struct settings *settings, const char *names)
{
    if (*setting_text(settings, SETTING_ENABLE_CATEGORIES))
        return !collection_lists_any(settings, SETTING_ENABLE_CATEGORIES, names);
    return collection_lists_any(settings, SETTING_DISABLE_CATEGORIES, names);
}

static periods window_of(const struct settings *settings, enum setting_id delay,
                         enum setting_id duration)
{
    struct period period = {setting_number(settings, delay), setting_number(settings, duration), 1};
    periods windows = {0};

    if (period.delay > 0 || period.duration > 0)
        vec_push(&windows, (struct period){period.delay,
                                           period.duration > 0 ? period.duration : FOR_EVER, 1});
    return windows;
}

bool collection_is_in_cpu_time(const struct settings *settings)
{
    const char *more = setting_text(settings, SETTING_TRACE_PERIODS);

    return strcasestr(more, "cpu") ||
           (setting_lists(settings, SETTING_TRACE_PERIOD_CLOCK_ID, "cputime") &&
            (*more || setting_is_on(settings, SETTING_TRACE_DELAY) ||
             setting_is_on(settings, SETTING_TRACE_DURATION)));
}

void collection_init(struct collection *collection, const struct settings *settings)
{
    *collection = (struct collection){
        .events = window_of(settings, SETTING_TRACE_DELAY, SETTING_TRACE_DURATION),
        .samples = window_of(settings, SETTING_SAMPLING_DELAY, SETTING_SAMPLING_DURATION),
        .metrics =
            window_of(settings, SETTING_PROCESS_SAMPLING_DELAY, SETTING_PROCESS_SAMPLING_DURATION),
        .leaves_samples_out = collection_leaves_out(settings, "sampling timer_sampling"),
        .leaves_overflows_out = collection_leaves_out(settings, "sampling overflow_sampling"),
        .is_in_cpu_time = collection_is_in_cpu_time(settings),
    };
    value_parse_periods(setting_text(settings, SETTING_TRACE_PERIODS), &collection->events);
    value_parse_ranges(setting_text(settings, SETTING_SAMPLING_TIDS), &collection->sampled_threads);
    value_parse_ranges(
        setting_text(settings, *setting_text(settings, SETTING_SAMPLING_OVERFLOW_TIDS)
                                   ? SETTING_SAMPLING_OVERFLOW_TIDS
                                   : SETTING_SAMPLING_TIDS),
        &collection->overflow_threads);
    for (enum category category = 0; category < CATEGORY_COUNT; category++)
        collection->is_left_out[category] =
            collection_leaves_out(settings, category_names[category]);
    collection->is_left_out[CATEGORY_PROCESS] = !metrics_are_wanted(settings);
    collection->is_left_out[CATEGORY_NODE] = collection->is_left_out[CATEGORY_PROCESS];
    /* The launcher has refused any pattern that is no regular expression. */
    gpu_filter_init(&collection->gpu, settings);
    collection->filters_events = collection->events.count;
    for (enum category category = 0; category < CATEGORY_COUNT; category++)
        collection->filters_events |= category != CATEGORY_PROCESS && category != CATEGORY_NODE &&
                                      category != CATEGORY_GPU_METRIC &&
                                      collection->is_left_out[category];
}

bool collection_is_open(const periods *windows, double seconds)
{
    vec_each (period, windows) {
        double cycle = period->delay + period->duration;

        if (period->repeats == 0 || seconds < cycle * period->repeats)
            return fmod(seconds, cycle) >= period->delay;
        seconds -= cycle * period->repeats;
    }
    return !windows->count;
}
