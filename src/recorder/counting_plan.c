#include "recorder/counting_plan.h"

#include <limits.h>

#include "base/error.h"
#include "recorder/counting_pipe.h"
#include "settings/values.h"

#define EVERY_GPU (-1)
#define DEVICE_QUALIFIER ":device="

/* Intervals, unless one is given. */
#define POLLED_NS (10 * NS_PER_MS)
#define SAMPLED_GROUP_NS NS_PER_MS
#define SAMPLED_KERNELS_NS (100 * NS_PER_US)
#define SENSORS_NS (20 * NS_PER_MS)

/* One GPU's sets, by their source. */
struct gpu_plan {
    struct set_plan sets[SPANS_IN_KERNELS + 1];
    struct counting_gpu *gpu;
    bool has_stream;
};

struct planner {
    const struct settings *settings;
    VEC(struct gpu_plan) gpus;
};

typedef int item_adder(const struct planner *planner, struct gpu_plan *plan, const char *item);

/* AMD's library counts kernels inside the program. Elsewhere one set of the device serves all. */
static bool counts_in_program(const struct counting_gpu *gpu)
{
    return gpu->family == &amd_counting;
}

static struct set_plan *set_for(struct gpu_plan *plan, enum span_source source)
{
    return &plan->sets[counts_in_program(plan->gpu) ? source : SPANS_OF_DEVICE];
}

static int add_group(const struct planner *planner, struct gpu_plan *plan, const char *choice)
{
    struct group *group = must_calloc(1, sizeof(*group));
    int status = group_load(group, choice, plan->gpu->family->folder, plan->gpu->architecture);

    (void)planner;
    if (status)
        return status;
    vec_each (warning, &group->warnings)
        counting_send_trouble(TROUBLE_WARNING, "a guarantee that a formula does what it meant",
                              *warning);
    return set_plan_add_group(set_for(plan, SPANS_OF_DEVICE), group, USE_TOTALS);
}

/* A name that the GPU lacks may be a metric of the group KERNEL. */
static int add_event_or_metric(struct set_plan *set, const char *name, enum column_use use)
{
    int status = set_plan_add_event(set, name, use);

    if (status != -ENOENT)
        return status;

    char *why = must_strdup(error_message());
    struct group *group = must_calloc(1, sizeof(*group));
    const struct column *metric =
        group_load(group, "KERNEL", set->gpu->family->folder, set->gpu->architecture)
            ? NULL
            : group_find_metric(group, name);
    status =
        metric ? set_plan_add_metric(set, group, metric, name, use) : error_set(ENOENT, "%s", why);
    free(why);
    return status;
}

static int add_polled(const struct planner *planner, struct gpu_plan *plan, const char *name)
{
    (void)planner;
    return add_event_or_metric(set_for(plan, SPANS_OF_DEVICE), name, USE_TOTALS | USE_STREAM);
}

static int need_kernels(const struct planner *planner, const char *name)
{
    if (sensor_events_have(name))
        return error_set(EINVAL,
                         "%s is a sensor, which is too slow to follow kernels; put it in "
                         "GPU_PERF_COUNTERS",
                         name);
    if (!setting_is_on(planner->settings, SETTING_USE_ROCM))
        return error_set(EINVAL, "counters of kernels need GPU tracing, which is off; add --rocm");
    return 0;
}

static int add_for_kernels(const struct planner *planner, struct gpu_plan *plan, const char *name)
{
    int status = need_kernels(planner, name);

    return status ? status
                  : add_event_or_metric(set_for(plan, SPANS_OF_KERNELS), name, USE_KERNELS);
}

static int allow_amd_stream(const struct planner *planner, struct counting_gpu *gpu,
                            const char *name)
{
    struct counter_info info;

    if (!setting_is_on(planner->settings, SETTING_ROCM_SPM_BETA_ENABLED))
        return error_set(EPERM, "AMD's streaming (SPM) is a beta that can reboot the machine; to "
                                "accept that, add --spm-beta-enabled");
    if (!setting_lists(planner->settings, SETTING_ROCM_SPM_SAMPLE_INTERVAL_UNIT, "sclk_cycles"))
        return error_set(EINVAL, "AMD's GPUs take the interval of a stream only in cycles; use "
                                 "--spm-sample-interval-unit sclk_cycles");

    int status = need_kernels(planner, name);
    if (!status)
        status = counting_look_up(gpu, name, &info);
    if (!status && !info.can_stream)
        return error_set(EINVAL, "the %s cannot stream %s; sonde counters -L shows what it can",
                         gpu->name, name);
    return status;
}

static int add_streamed(const struct planner *planner, struct gpu_plan *plan, const char *name)
{
    int status = counts_in_program(plan->gpu) ? allow_amd_stream(planner, plan->gpu, name) : 0;

    if (!status)
        status = add_event_or_metric(set_for(plan, SPANS_IN_KERNELS), name, USE_STREAM);
    plan->has_stream |= !status;
    return status;
}

/* With GPUs of several kinds, an item that one kind knows is only noted for the others. */
static void add_to_each(const struct planner *planner, item_adder *add, const char *item,
                        long device, const char *what)
{
    size_t tried = 0, failed = 0;
    bool is_only_unknown = true;
    char *why = NULL;

    vec_each (plan, &planner->gpus) {
        if (device != EVERY_GPU && device != plan->gpu->index)
            continue;

        int status = add(planner, plan, item);
        tried++;
        failed += status != 0;
        if (status && (!why || (is_only_unknown && status != -ENOENT))) {
            free(why);
            why = must_strdup(error_message());
            is_only_unknown = status == -ENOENT;
        }
    }
    if (why)
        counting_send_trouble(is_only_unknown && failed < tried ? TROUBLE_WARNING : TROUBLE_REFUSAL,
                              what, why);
    free(why);
    if (tried)
        return;
    error_describe("%s is asked of GPU %ld, which is not visible or not in SAMPLING_GPUS; choose "
                   "among those that sonde doctor --gpu lists",
                   item, device);
    counting_send_trouble(TROUBLE_REFUSAL, what, error_message());
}

/* Cuts `:device=N` off the item. */
static int take_device(char *item, long *device)
{
    char *qualifier = strstr(item, DEVICE_QUALIFIER), *end;

    *device = EVERY_GPU;
    if (!qualifier)
        return 0;

    const char *digits = qualifier + strlen(DEVICE_QUALIFIER);
    *device = strtol(digits, &end, 10);
    if (end == digits || *end || *device < 0)
        return error_set(EINVAL, "%.200s names no GPU; end it with a number, as in :device=0",
                         item);
    *qualifier = '\0';
    return 0;
}

static void add_list(const struct planner *planner, enum setting_id id, item_adder *add)
{
    text_vec items = text_split(setting_text(planner->settings, id), ",");
    long device;

    if (items.count > 8UL * COUNTER_SET_MAX_COLUMNS) {
        error_describe("%s lists %zu counters, and a run takes %d on each GPU; ask for fewer",
                       settings_table[id].name, items.count, COUNTER_SET_MAX_COLUMNS);
        counting_send_trouble(TROUBLE_REFUSAL, GPU_COUNTERS, error_message());
        text_vec_free(&items);
    }
    vec_each (item, &items) {
        char *what = must_format("the GPU counter %.100s", *item);

        if (take_device(*item, &device))
            counting_send_trouble(TROUBLE_REFUSAL, what, error_message());
        else
            add_to_each(planner, add, *item, device, what);
        free(what);
    }
    text_vec_free(&items);
}

static void choose_gpus(struct planner *planner, struct counting_search *search)
{
    ranges chosen = {0};
    long visible = 0;
    bool lacks_some = false;

    value_parse_ranges(setting_text(planner->settings, SETTING_SAMPLING_GPUS), &chosen);
    vec_each (gpu, &search->gpus) {
        struct gpu_plan plan = {.gpu = gpu};

        visible = MAX(visible, gpu->index + 1);
        for (enum span_source source = 0; source < ARRAY_SIZE(plan.sets); source++)
            plan.sets[source] = (struct set_plan){gpu, .set = {source, .group = ""}};
        if (value_is_in_ranges(&chosen, gpu->index))
            vec_push(&planner->gpus, plan);
    }
    vec_each (range, &chosen)
        lacks_some |= range->last != INT_MAX && range->last >= visible;
    vec_free(&chosen);
    if (!lacks_some && planner->gpus.count)
        return;
    error_describe("%s chooses GPU %s, and %ld %s visible, from 0; choose among those that sonde "
                   "doctor --gpu lists",
                   planner->settings->values[SETTING_SAMPLING_GPUS].origin,
                   setting_text(planner->settings, SETTING_SAMPLING_GPUS), visible,
                   plural((uint64_t)visible, "GPU is", "GPUs are"));
    counting_send_trouble(TROUBLE_REFUSAL,
                          planner->gpus.count ? "counters of some GPUs" : GPU_COUNTERS,
                          error_message());
}

static uint64_t default_interval_ns(const struct gpu_plan *plan, const struct set_plan *set,
                                    bool has_counters)
{
    uint32_t uses = 0;

    for (size_t i = 0; i < set->set.column_count; i++)
        uses |= set->set.columns[i].uses;
    if (!has_counters)
        return SENSORS_NS;
    if (counts_in_program(plan->gpu))
        return POLLED_NS;
    if (plan->has_stream || uses & USE_KERNELS)
        return SAMPLED_KERNELS_NS;
    return uses & USE_STREAM && !*set->set.group ? POLLED_NS : SAMPLED_GROUP_NS;
}

static void choose_interval(const struct settings *settings, const struct gpu_plan *plan,
                            struct set_plan *set, bool has_counters)
{
    const enum setting_id unit = SETTING_ROCM_SPM_SAMPLE_INTERVAL_UNIT;
    uint64_t streamed = (uint64_t)setting_number(settings, SETTING_ROCM_SPM_SAMPLE_INTERVAL);
    double seconds = setting_number(settings, SETTING_GPU_COUNTER_INTERVAL);
    bool streams = plan->has_stream && has_counters && streamed &&
                   (!counts_in_program(plan->gpu) || set->set.source == SPANS_IN_KERNELS);

    set->is_interval_given = streams || seconds > 0;
    if (streams && setting_lists(settings, unit, "sclk_cycles"))
        set->set.interval_cycles = counting_round_cycles(streamed);
    else if (streams)
        set->set.interval_ns = streamed * (setting_lists(settings, unit, "ms")   ? NS_PER_MS
                                           : setting_lists(settings, unit, "us") ? NS_PER_US
                                                                                 : 1);
    else if (set->set.source == SPANS_OF_DEVICE)
        set->set.interval_ns = seconds > 0 ? MAX((uint64_t)(seconds * 1e9 + 0.5), 1)
                                           : default_interval_ns(plan, set, has_counters);
}

static void close_sets(const struct planner *planner, struct gpu_plan *plan, set_plans *closed)
{
    static const char *const uses[] = {"counters of the whole GPU", "counters for each kernel",
                                       "streamed counters"};
    const char *holder = NULL;

    for (struct set_plan *set = plan->sets; set < plan->sets + ARRAY_SIZE(plan->sets); set++) {
        if (!set->events.count && !set->metrics.count)
            continue;

        counter_infos counters = set_plan_counters(set, NULL);
        int status = set_plan_close(set);
        if (!status && counters.count && holder)
            status = error_set(EBUSY, "the %s cannot give %s and %s at once; use a run for each",
                               plan->gpu->name, holder, uses[set->set.source]);
        if (!status && counters.count)
            status = plan->gpu->family->check(plan->gpu, counters.items, counters.count);
        if (status) {
            counting_send_trouble(TROUBLE_REFUSAL, holder ? uses[set->set.source] : GPU_COUNTERS,
                                  error_message());
        } else {
            holder = counters.count ? uses[set->set.source] : holder;
            choose_interval(planner->settings, plan, set, counters.count);
            vec_push(closed, set);
        }
        vec_free(&counters);
    }
}

set_plans counting_plan(const struct settings *settings, struct counting_search *search)
{
    const char *group = setting_text(settings, SETTING_GPU_COUNTER_GROUP);
    static struct planner planner;
    set_plans closed = {0};

    planner.settings = settings;
    choose_gpus(&planner, search);
    if (!planner.gpus.count)
        return closed;
    if (*group)
        add_to_each(&planner, add_group, group, EVERY_GPU, "the group of GPU counters");
    add_list(&planner, SETTING_GPU_PERF_COUNTERS, add_polled);
    add_list(&planner, SETTING_ROCM_EVENTS, add_for_kernels);
    add_list(&planner, SETTING_ROCM_SPM_EVENTS, add_streamed);
    vec_each (plan, &planner.gpus)
        close_sets(&planner, plan, &closed);
    return closed;
}
