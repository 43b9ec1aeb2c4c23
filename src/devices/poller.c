#include "devices/poller.h"

#include <limits.h>
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"

#define COSTLY_PERIOD_NS (480 * NS_PER_MS)

struct history {
    char label[96];
    uint32_t series;
    bool has_value, has_failed;
    double raw, total;
};

struct polled {
    struct device device;
    uint32_t id;
    bool is_on;
    uint64_t costly_due_ns;
    VEC(struct history) histories;
    /* For a GPU with no count of its energy. */
    double joules, last_watts;
    uint64_t last_power_ns;
};

struct poller {
    struct poll_request request;
    VEC(struct polled *) devices;
    bool has_sought_gpus;
    uint32_t series_count;
    poll_results results;
};

static PRINTF_LIKE(4, 5) void complain(struct poller *poller, const char *what, const char *fix,
                                       const char *why_format, ...)
{
    struct poll_result result = {0};
    va_list args;

    snprintf(result.value.label, sizeof(result.value.label), "%s", what);
    snprintf(result.fix, sizeof(result.fix), "%s", fix);
    va_start(args, why_format);
    vsnprintf(result.value.why, sizeof(result.value.why), why_format, args);
    va_end(args);
    vec_push(&poller->results, result);
}

/* False if there was trouble, which has been told. */
static bool seek(struct poller *poller, const struct device_family *family)
{
    struct device_search search = {.sysfs_root = poller->request.sysfs_root};

    family->find(&search);
    vec_each (device, &search.devices) {
        struct polled *polled = must_calloc(1, sizeof(*polled));

        polled->device = *device;
        polled->id = 1 + (uint32_t)vec_push(&poller->devices, polled);
    }
    vec_free(&search.devices);
    if (*search.trouble) {
        char *what = must_format("%s metrics", family->name);

        complain(poller, what, family->fix, "%s", search.trouble);
        free(what);
    }
    return !*search.trouble;
}

/* Partitions of one GPU share its sensors, which must not count twice. */
static void turn_on(struct poller *poller, struct polled *polled)
{
    vec_each (other, &poller->devices)
        if ((*other)->is_on && (*other)->device.handle == polled->device.handle)
            return;
    polled->is_on = true;
}

static void seek_gpus(struct poller *poller)
{
    const struct poll_request *request = &poller->request;
    size_t before = poller->devices.count;
    bool went_well = true;
    long visible = 0;

    poller->has_sought_gpus = true;
    for (size_t i = 0; i < ARRAY_SIZE(GPU_FAMILIES); i++)
        went_well &= seek(poller, GPU_FAMILIES[i]);
    if (!request->polls_unused_gpus)
        return;
    for (size_t i = before; i < poller->devices.count; i++) {
        struct polled *polled = poller->devices.items[i];

        visible = MAX(visible, polled->device.index + 1);
        if (polled->device.index != DEVICE_HIDDEN &&
            value_is_in_ranges(&request->chosen_gpus, polled->device.index))
            turn_on(poller, polled);
    }

    bool lacks_some = false;
    vec_each (range, &request->chosen_gpus)
        lacks_some |= range->last != INT_MAX && range->last >= visible;
    if (poller->devices.count == before && went_well)
        complain(poller, "GPU metrics", "run on a node with a GPU; sonde doctor --gpu says more",
                 "no AMD or NVIDIA GPU was found");
    else if (poller->devices.count > before && !visible)
        complain(poller, "GPU metrics", "list a GPU there, or unset it",
                 "CUDA_, HIP_ or ROCR_VISIBLE_DEVICES hides every GPU");
    else if (visible && lacks_some)
        complain(poller, "metrics of some GPUs in SAMPLING_GPUS",
                 "choose among those that sonde doctor --gpu lists", "%ld %s visible, from 0",
                 visible, plural((uint64_t)visible, "GPU is", "GPUs are"));
}

static void seek_nics(struct poller *poller)
{
    seek(poller, &ai_nics);
    vec_each (name, &poller->request.chosen_nics) {
        bool is_all = !strcmp(*name, "all"), is_found = false;

        vec_each (polled, &poller->devices) {
            if (is_all || !strcasecmp((*polled)->device.name, *name) ||
                !strcasecmp((*polled)->device.uuid, *name))
                is_found = (*polled)->is_on = true;
        }
        if (!is_found)
            complain(poller, "AI NIC counters", ai_nics.fix, "no AI NIC%s%s was found",
                     is_all ? "" : " named ", is_all ? "" : *name);
    }
}

void poller_add_used(struct poller *poller, uint64_t pci)
{
    const struct poll_request *request = &poller->request;
    int unused_index = 0;

    if (!poller->has_sought_gpus)
        seek_gpus(poller);
    vec_each (polled, &poller->devices)
        unused_index = MAX(unused_index, (*polled)->device.index + 1);
    vec_each (polled, &poller->devices) {
        struct device *device = &(*polled)->device;

        if (request->is_choice_strict || !pci || device->pci != pci)
            continue;
        /* Each rank of a job may see other GPUs. */
        if (device->index == DEVICE_HIDDEN)
            device->index = unused_index++;
        turn_on(poller, *polled);
    }
}

static struct history *history_of(struct poller *poller, struct polled *polled, const char *label)
{
    vec_each (history, &polled->histories)
        if (!strcmp(history->label, label))
            return history;
    vec_push(&polled->histories, (struct history){.series = poller->series_count++});
    snprintf(vec_last(&polled->histories)->label, sizeof(polled->histories.items->label), "%s",
             label);
    return vec_last(&polled->histories);
}

/* Gives the energy as the sum of the power over time, if the GPU has never counted it. */
static void sum_power(struct polled *polled, struct sensor_values *values, uint64_t now)
{
    struct sensor_value *power = NULL, *energy = NULL;

    vec_each (value, &values->list) {
        power = value->sensor == SENSOR_POWER && !*value->why ? value : power;
        energy = value->sensor == SENSOR_ENERGY ? value : energy;
    }
    if (energy && !*energy->why && !polled->last_power_ns)
        polled->joules = NAN;
    /* The GPU's own count has another origin, so it cannot take over from the sum. */
    if (energy && !power && polled->last_power_ns)
        snprintf(energy->why, sizeof(energy->why), "it is summed from the power, which failed");
    if (!power || isnan(polled->joules) || (!energy && !polled->last_power_ns))
        return;
    if (polled->last_power_ns)
        polled->joules +=
            (polled->last_watts + power->value) / 2 * seconds_of_ns(now - polled->last_power_ns);
    polled->last_watts = power->value;
    polled->last_power_ns = now;
    if (energy) {
        energy->value = polled->joules;
        *energy->why = '\0';
    }
}

static struct poll_result result_about(const struct polled *polled, uint64_t tick)
{
    const struct device *device = &polled->device;
    struct poll_result result = {
        {polled->id, device->family == &ai_nics, device->index, .pci = device->pci},
        .tick = tick,
        .fix = "sonde doctor --gpu shows what each sensor gives"};

    snprintf(result.device.name, sizeof(result.device.name), "%s", device->name);
    if (!result.device.is_nic)
        snprintf(result.device.vendor, sizeof(result.device.vendor), "%s", device->family->vendor);
    return result;
}

static void poll_device(struct poller *poller, struct polled *polled, bool is_last)
{
    const struct device *device = &polled->device;
    sensor_set wanted = device->family == &ai_nics ? ALL_SENSORS : poller->request.gpu_sensors;
    struct sensor_values values = {.wanted = wanted};
    struct poll_result result = result_about(polled, poller->request.tick());
    uint64_t now = clock_ns(CLOCK_MONOTONIC);

    if (sensors_want(&values, SENSOR_ENERGY))
        values.wanted |= SENSOR_BIT(SENSOR_POWER);
    if (is_last || now >= polled->costly_due_ns)
        polled->costly_due_ns = now + COSTLY_PERIOD_NS;
    else
        values.wanted &= ~device->family->costly;
    device->family->read(device, &values);
    sum_power(polled, &values, now);
    vec_each (value, &values.list) {
        struct history *history = history_of(poller, polled, value->label);

        if (!(wanted & SENSOR_BIT(value->sensor)) || (*value->why && history->has_failed))
            continue;
        result.series = history->series;
        result.value = *value;
        history->has_failed |= *value->why != '\0';
        if (!*value->why && sensor_kinds[value->sensor].is_total) {
            /* A count that has fallen was reset, at a time that is not known. */
            history->total += history->has_value ? MAX(value->value - history->raw, 0) : 0;
            history->raw = value->value;
            history->has_value = true;
            result.value.value = round(history->total * 1000) / 1000;
        }
        vec_push(&poller->results, result);
    }
    vec_free(&values.list);
}

struct poller *poller_create(const struct poll_request *request)
{
    struct poller *poller = must_calloc(1, sizeof(*poller));

    poller->request = *request;
    if (request->chosen_nics.count)
        seek_nics(poller);
    if (request->polls_unused_gpus)
        seek_gpus(poller);
    return poller;
}

void poller_poll(struct poller *poller, bool is_last)
{
    vec_each (polled, &poller->devices)
        if ((*polled)->is_on)
            poll_device(poller, *polled, is_last);
}

poll_results poller_take(struct poller *poller)
{
    poll_results results = poller->results;

    poller->results = (poll_results){0};
    return results;
}
