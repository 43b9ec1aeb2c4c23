#include "recorder/gpu_metrics.h"

#include <string.h>

#include "devices/poller.h"
#include "recorder/metrics.h"

/* For the last poll. One who asked for the metrics will wait for NVML to start, too. */
#define PATIENCE_NS (200 * NS_PER_MS)
#define PATIENCE_IF_ASKED_NS (1500 * NS_PER_MS)

struct device_track {
    const struct device *device;
    uint32_t id;
};

struct gpu_metrics {
    struct poller *poller;
    bool was_asked;
    VEC(struct device_track) tracks;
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

struct gpu_metrics *gpu_metrics_start(struct session *session)
{
    const struct settings *settings = session->settings;
    double hz = setting_number(settings, setting_is_on(settings, SETTING_AMD_SMI_FREQ)
                                             ? SETTING_AMD_SMI_FREQ
                                             : SETTING_PROCESS_SAMPLING_FREQ);
    struct poll_request request = {
        .sysfs_root = setting_text(settings, SETTING_SYSFS_ROOT),
        .period_ns = (uint64_t)(1e9 / MAX(hz, 1e-6)),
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
    metrics->was_asked = request.polls_unused_gpus;
    metrics->poller = poller_create(&request);
    return metrics;
}

void gpu_metrics_see_use(struct session *session, uint64_t pci)
{
    if (session->polling.gpus)
        poller_add_used(session->polling.gpus->poller, pci);
}

static uint32_t *track_of(struct session *session, const struct device *device)
{
    struct gpu_metrics *metrics = session->polling.gpus;
    struct device_track added = {device, 0};

    vec_each (track, &metrics->tracks)
        if (track->device == device)
            return &track->id;
    if (device->family != &ai_nics)
        added.id = session_gpu_track(session,
                                     &(struct gpu_identity){(uint32_t)device->index, device->pci,
                                                            device->name, device->family->vendor});
    vec_push(&metrics->tracks, added);
    return &vec_last(&metrics->tracks)->id;
}

static void note_failure(struct session *session, const struct poll_result *result, bool had_values)
{
    const struct device *device = result->device;
    char *which = device && device->family != &ai_nics ? must_format(" of GPU %d", device->index)
                                                       : must_strdup("");
    char *what = must_format("%s%s%s", result->value.label, which,
                             had_values ? ", for part of the run" : "");

    catalog_note(&session->catalog, false, what, result->value.why, result->fix);
    free(which);
    free(what);
}

static void write_results(struct session *session, uint64_t last_tick)
{
    /* A NIC is the node's, whose tracks are on its first process. */
    static const struct process first = {.id = 1};
    struct gpu_metrics *metrics = session->polling.gpus;
    poll_results results = poller_take(metrics->poller);

    vec_each (result, &results) {
        const struct sensor_value *value = &result->value;
        struct series *series = vec_at(&metrics->series, result->series);
        bool is_nic = result->device && result->device->family == &ai_nics;

        if (*value->why || !result->device)
            note_failure(session, result, result->device && series->label);
        else if (session->process_count || !is_nic)
            metrics_put(session, &first, track_of(session, result->device),
                        &(struct label_text){value->label, sensor_kinds[value->sensor].unit,
                                             is_nic ? CATEGORY_NODE : CATEGORY_GPU_METRIC},
                        series, MIN(result->tick, last_tick), value->value);
    }
    vec_free(&results);
}

void gpu_metrics_write(struct session *session)
{
    if (session->polling.gpus)
        write_results(session, UINT64_MAX);
}

void gpu_metrics_finish(struct session *session)
{
    struct gpu_metrics *metrics = session->polling.gpus;
    uint64_t last_tick = session_tick(session);

    if (!metrics)
        return;

    bool is_done =
        poller_finish(metrics->poller, metrics->was_asked ? PATIENCE_IF_ASKED_NS : PATIENCE_NS);
    write_results(session, last_tick);
    if (!is_done)
        catalog_note(&session->catalog, false,
                     metrics->tracks.count ? "the last values of GPU metrics" : "GPU metrics",
                     "the GPU's driver had not answered when the run ended",
                     "run for longer, or see how long sonde doctor --gpu takes");
}
