#include "recorder/gpu_metrics.h"

#include <string.h>
#include <unistd.h>

#include "recorder/driver_process.h"
#include "recorder/metrics.h"
#include "recorder/polling_process.h"

/* For the last poll. One who asked for the metrics will wait for NVML to start, too. */
#define PATIENCE_NS (200 * NS_PER_MS)
#define PATIENCE_IF_ASKED_NS (1500 * NS_PER_MS)

struct gpu_metrics {
    struct polling_plan plan;
    struct driver_process process;
    bool was_started, has_values;
    VEC(uint64_t) used; /* PCI addresses */
    id_vec tracks;      /* by device */
    VEC(struct series) series;
};

static bool uses_cycle_counter;

static uint64_t tick_now(void)
{
    return timebase_tick(uses_cycle_counter);
}

static sensor_set choose_sensors(const struct settings *settings)
{
    sensor_set chosen = 0;

    if (!setting_is_on(settings, SETTING_USE_AMD_SMI) ||
        setting_lists(settings, SETTING_SAMPLING_GPUS, "none"))
        return 0;
    for (enum sensor sensor = 0; sensor < SENSOR_COUNT; sensor++) {
        const struct sensor_kind *kind = &sensor_kinds[sensor];
        char *choices = must_format("all %s", kind->choices);
        char *categories = must_format("amd_smi %s", kind->category);

        if (*kind->choices && collection_lists_any(settings, SETTING_AMD_SMI_METRICS, choices) &&
            !collection_leaves_out(settings, categories))
            chosen |= SENSOR_BIT(sensor);
        free(choices);
        free(categories);
    }
    return chosen;
}

/* Either setting is enough, unless the other forbids it from a stronger source. */
static text_vec choose_nics(const struct settings *settings)
{
    bool has_names = !setting_lists(settings, SETTING_SAMPLING_AINICS, "none");
    bool do_names_decide = settings->values[SETTING_SAMPLING_AINICS].source >
                           settings->values[SETTING_USE_AINIC].source;

    if (!(do_names_decide ? has_names : setting_is_on(settings, SETTING_USE_AINIC)) ||
        collection_leaves_out(settings, "amd_smi"))
        return (text_vec){0};
    return text_split(has_names ? setting_text(settings, SETTING_SAMPLING_AINICS) : "all", ",");
}

static void start_process(struct session *session, struct gpu_metrics *metrics)
{
    int status = driver_process_start(&metrics->process, "sonde-polling", polling_process_run,
                                      &metrics->plan);

    metrics->was_started = true;
    if (!status)
        return;

    char *why = must_format("the process that polls cannot be started: %s", strerror(-status));
    catalog_note(&session->catalog, false, "GPU metrics", why, "raise ulimit -u and -n");
    free(why);
}

struct gpu_metrics *gpu_metrics_start(struct session *session)
{
    const struct settings *settings = session->settings;
    double hz = setting_number(settings, setting_is_on(settings, SETTING_AMD_SMI_FREQ)
                                             ? SETTING_AMD_SMI_FREQ
                                             : SETTING_PROCESS_SAMPLING_FREQ);
    struct poll_request request = {
        .sysfs_root = setting_text(settings, SETTING_SYSFS_ROOT),
        .tick = tick_now,
        .is_choice_strict = setting_is_changed(settings, SETTING_SAMPLING_GPUS),
    };

    if (!setting_is_on(settings, SETTING_USE_PROCESS_SAMPLING))
        return NULL;
    request.gpu_sensors = choose_sensors(settings);
    request.chosen_nics = choose_nics(settings);
    if (!request.gpu_sensors && !request.chosen_nics.count)
        return NULL;
    /* Unasked, a poll would wake a sleeping GPU, or keep a short run waiting for NVML.
     * A generated config file repeats every default, and that asks for nothing. */
    request.polls_unused_gpus =
        request.gpu_sensors &&
        (settings->values[SETTING_USE_AMD_SMI].source > FROM_CONFIG ||
         setting_is_changed(settings, SETTING_AMD_SMI_METRICS) || request.is_choice_strict);
    value_parse_ranges(setting_text(settings, SETTING_SAMPLING_GPUS), &request.chosen_gpus);
    uses_cycle_counter = session->timebase.use_cycle_counter;

    struct gpu_metrics *metrics = must_calloc(1, sizeof(*metrics));
    metrics->plan = (struct polling_plan){request, (uint64_t)(1e9 / MAX(hz, 1e-6))};
    metrics->process = DRIVER_PROCESS_NONE;
    if (request.polls_unused_gpus || request.chosen_nics.count)
        start_process(session, metrics);
    return metrics;
}

void gpu_metrics_see_use(struct session *session, uint64_t pci)
{
    struct gpu_metrics *metrics = session->polling.gpus;

    if (!metrics || !metrics->plan.request.gpu_sensors)
        return;
    vec_each (known, &metrics->used)
        if (*known == pci)
            return;
    vec_push(&metrics->used, pci);
    if (!metrics->was_started)
        start_process(session, metrics);
    if (metrics->process.orders_fd >= 0)
        (void)!write(metrics->process.orders_fd, &pci, sizeof(pci));
}

static uint32_t *track_of(struct session *session, const struct poll_result *result)
{
    uint32_t *track = vec_at(&session->polling.gpus->tracks, result->device.id);

    if (!*track && !result->device.is_nic)
        *track = session_gpu_track(
            session, &(struct gpu_identity){(uint32_t)result->device.index, result->device.pci,
                                            result->device.name, result->device.vendor});
    return track;
}

static void note_failure(struct session *session, const struct poll_result *result, bool had_values)
{
    char *which = result->device.id && !result->device.is_nic
                      ? must_format(" of GPU %d", result->device.index)
                      : must_strdup("");
    char *what = must_format("%s%s%s", result->value.label, which,
                             had_values ? ", for part of the run" : "");

    catalog_note(&session->catalog, false, what, result->value.why, result->fix);
    free(which);
    free(what);
}

static void write_result(struct session *session, const struct poll_result *result,
                         uint64_t last_tick)
{
    struct gpu_metrics *metrics = session->polling.gpus;
    const struct sensor_value *value = &result->value;
    struct series *series = vec_at(&metrics->series, result->series);
    bool is_nic = result->device.is_nic;

    if (*value->why || !result->device.id) {
        note_failure(session, result, result->device.id && series->label);
    } else if (session->process_count || !is_nic) {
        metrics_put(session, NULL, track_of(session, result),
                    &(struct label_text){value->label, sensor_kinds[value->sensor].unit,
                                         is_nic ? CATEGORY_NODE : CATEGORY_GPU_METRIC},
                    series, MIN(result->tick, last_tick), value->value);
        metrics->has_values = true;
    }
}

static void note_death(struct session *session)
{
    struct gpu_metrics *metrics = session->polling.gpus;
    char *why = must_format("the process that polls the GPU's driver ended early (%s)",
                            driver_process_cause_of_death(&metrics->process));

    catalog_note(&session->catalog, false,
                 metrics->has_values ? "the later GPU metrics" : "GPU metrics", why,
                 "see whether sonde doctor --gpu can read the sensors");
    free(why);
}

/* Whether anything came. */
static bool receive(struct session *session, uint64_t patience_ns, uint64_t last_tick)
{
    struct driver_process *process = &session->polling.gpus->process;
    ssize_t size = driver_process_receive(process, patience_ns);
    const struct poll_result *results = (const void *)process->inbox.items;
    size_t count = process->inbox.count / sizeof(*results);
    bool is_done = false;

    for (size_t i = 0; i < count && !is_done; i++) {
        is_done = !*results[i].value.label;
        if (!is_done)
            write_result(session, &results[i], last_tick);
    }
    if (count)
        memmove(process->inbox.items, results + count, process->inbox.count %= sizeof(*results));
    if (size < 0)
        note_death(session);
    if (size < 0 || is_done)
        driver_process_dismiss(process);
    return size > 0;
}

void gpu_metrics_drain(struct session *session)
{
    if (session->polling.gpus)
        receive(session, 0, UINT64_MAX);
}

void gpu_metrics_finish(struct session *session)
{
    struct gpu_metrics *metrics = session->polling.gpus;

    if (!metrics)
        return;

    uint64_t last_tick = session_tick(session), now = clock_ns(CLOCK_MONOTONIC);
    uint64_t due_ns =
        now + (metrics->plan.request.polls_unused_gpus ? PATIENCE_IF_ASKED_NS : PATIENCE_NS);

    driver_process_end_orders(&metrics->process);
    /* What has come already is taken, however long the recorder itself was held up. */
    while (metrics->process.fd >= 0 &&
           (receive(session, due_ns - MIN(now, due_ns), last_tick) || now < due_ns))
        now = clock_ns(CLOCK_MONOTONIC);
    if (metrics->process.fd >= 0)
        catalog_note(&session->catalog, false,
                     metrics->has_values ? "the last values of GPU metrics" : "GPU metrics",
                     "the GPU's driver had not answered when the run ended",
                     "run for longer, or see how long sonde doctor --gpu takes");
    driver_process_dismiss(&metrics->process);
}
