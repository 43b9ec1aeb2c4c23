#include "plugins/rocm/counted_sets.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DEFAULT_INTERVAL_CYCLES 8192
#define INTERVAL_STEP 32
/* In the map of sets, where 0 is a GPU that has not been looked at. */
#define NOT_COUNTED 1

struct rocp_counter_functions counter_sdk;

static const char *what_of(bool is_streamed)
{
    return is_streamed ? SPM_SAMPLES : KERNEL_COUNTERS;
}

static const char *fix_for(bool is_streamed, int status)
{
    if (is_streamed && status == ROCP_NOT_IMPLEMENTED)
        return "set ROCPROFILER_SPM_BETA_ENABLED=1 for the program";
    if (status == ROCP_INCOMPATIBLE_ABI)
        return "install the aqlprofile of the same ROCm as rocprofiler-sdk";
    if (status == ROCP_EXCEEDS_HW_LIMIT)
        return "choose fewer counters of each hardware block";
    if (status == ROCP_NOT_VALID_FOR_AGENT || status == ROCP_ARCH_NOT_SUPPORTED)
        return "choose among those that `sonde counters -L` lists";
    return "run no other GPU profiler at the same time";
}

bool counted_sets_succeeded(bool is_streamed, int status, const char *action)
{
    if (status != ROCP_OK)
        sdk_note_refusal(status, what_of(is_streamed), action, fix_for(is_streamed, status));
    return status == ROCP_OK;
}

/* By name, since some releases give one counter several ids. NULL if the set lacks it. */
static struct counted_column *column_of(struct counted_set *set, uint64_t counter)
{
    struct rocp_counter info = {0};

    if (counter_sdk.query_counter_info(counter, ROCP_COUNTER_INFO_VERSION_0, &info) || !info.name)
        return NULL;
    for (uint32_t i = 0; *info.name && i < set->column_count; i++)
        if (!strcmp(set->columns[i].name, info.name))
            return &set->columns[i];
    return NULL;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the SDK's type */
static int take_counters(uint64_t agent, uint64_t *counters, size_t count, void *set)
{
    (void)agent;
    for (size_t i = 0; i < count; i++) {
        struct counted_column *column = column_of(set, counters[i]);

        if (!column)
            continue;
        column->counter = counters[i];
        column->is_found = true;
    }
    return ROCP_OK;
}

/* Gives how many different counters the set has, or 0 if the GPU lacks one. */
static size_t find_counters(struct counted_set *set, uint64_t counters[COUNTER_SET_MAX_COLUMNS])
{
    bool is_twin[COUNTER_SET_MAX_COLUMNS] = {0};
    size_t count = 0;

    if (!counted_sets_succeeded(
            set->is_streamed,
            counter_sdk.iterate_agent_supported_counters(set->agent, take_counters, set),
            "list the counters"))
        return 0;
    for (uint32_t i = 0; i < set->column_count; i++) {
        struct counted_column *column = &set->columns[i];
        char why[256];

        for (uint32_t next = i + 1; *column->name && !column->twin && next < set->column_count;
             next++)
            if (!strcmp(column->name, set->columns[next].name))
                is_twin[column->twin = next] = true;
        if (!*column->name || is_twin[i])
            continue;
        if (!column->is_found) {
            snprintf(why, sizeof(why), "the program's rocprofiler-sdk has no counter %s",
                     column->name);
            runtime->note(true, what_of(set->is_streamed), why,
                          "give the program the same ROCm settings as Sonde");
            return 0;
        }
        counter_sdk.iterate_counter_dimensions(column->counter, rocp_take_shape, &column->shape);
        counters[count++] = column->counter;
    }
    return count;
}

static int take_ranges(const struct rocp_spm_range **ranges, size_t count, void *data)
{
    for (size_t i = 0; i < count; i++)
        if (ranges[i]->size >= sizeof(**ranges) && ranges[i]->type == ROCP_SPM_INTERVAL_CYCLES)
            *(struct rocp_spm_range *)data = *ranges[i];
    return ROCP_OK;
}

static bool choose_interval(struct counted_set *set)
{
    struct rocp_spm_range range = {.most = UINT64_MAX};
    uint64_t asked = set->interval_cycles;

    if (!counted_sets_succeeded(
            true, counter_sdk.spm_query_agent_configurations(set->agent, take_ranges, &range),
            "give the range of intervals"))
        return false;

    uint64_t least = (range.least + INTERVAL_STEP - 1) / INTERVAL_STEP * INTERVAL_STEP;
    uint64_t most = range.most / INTERVAL_STEP * INTERVAL_STEP;
    uint64_t wanted = asked ? asked : DEFAULT_INTERVAL_CYCLES, enough = MAX(wanted, least);
    set->interval_cycles = MIN(enough, most);
    if (asked && asked != set->interval_cycles) {
        char what[64], why[160];

        snprintf(what, sizeof(what), SPM_SAMPLES " every %" PRIu64 " cycles", asked);
        snprintf(why, sizeof(why),
                 "the GPU takes intervals from %" PRIu64 " to %" PRIu64 " cycles, so %" PRIu64
                 " was used",
                 least, most, set->interval_cycles);
        runtime->note(false, what, why, "choose an interval in that range");
    }
    return true;
}

static bool configure(struct counted_set *set)
{
    uint64_t counters[COUNTER_SET_MAX_COLUMNS];
    size_t count = find_counters(set, counters);

    if (!count || (set->is_streamed && !choose_interval(set)))
        return false;

    struct rocp_spm_parameter interval = {sizeof(interval), ROCP_SPM_INTERVAL_CYCLES,
                                          set->interval_cycles};
    struct rocp_spm_parameter *parameters[] = {&interval};
    int status =
        set->is_streamed
            ? counter_sdk.spm_create_counter_config(set->agent, counters, count, parameters,
                                                    ARRAY_SIZE(parameters), &set->config)
            : counter_sdk.create_counter_config(set->agent, counters, count, &set->config);
    return counted_sets_succeeded(set->is_streamed, status, "set up these counters");
}

static struct counted_set *make_set(uint64_t agent)
{
    const struct wire_kernel_plan *plan = runtime->kernel_plan();
    uint32_t count = plan ? plan->set_count : 0, index = 0;

    count = MIN(count, WIRE_MAX_KERNEL_SETS);
    while (index < count && plan->sets[index].pci != agents_pci(agent))
        index++;

    struct counted_set *set = index < count ? calloc(1, sizeof(*set)) : NULL;
    if (!set)
        return NULL;

    const struct wire_kernel_set *wanted = &plan->sets[index];
    set->number = index + 1;
    set->is_streamed = plan->source == SPANS_IN_KERNELS;
    set->agent = agent;
    set->interval_cycles = wanted->interval_cycles;
    set->column_count = MIN(wanted->column_count, COUNTER_SET_MAX_COLUMNS);
    for (uint32_t i = 0; i < set->column_count; i++)
        memcpy(set->columns[i].name, wanted->names[i], WIRE_COUNTER_NAME_SIZE - 1);
    if (configure(set))
        return set;
    free(set);
    return NULL;
}

struct counted_set *counted_sets_of(uint64_t agent)
{
    static struct word_map sets;
    uint64_t known = id_map_get(&sets, agent);

    /* Two threads may both make it. One wins, and neither holds a lock over calls of the SDK. */
    if (!known) {
        struct counted_set *made = make_set(agent);

        known = id_map_add(&sets, agent, made ? (uintptr_t)made : NOT_COUNTED);
        if (known != (uintptr_t)made)
            free(made);
    }
    /* NOLINTNEXTLINE(performance-no-int-to-ptr,clang-analyzer-unix.Malloc): the map keeps it */
    return known > NOT_COUNTED ? (struct counted_set *)known : NULL;
}

bool counted_sets_place(struct counted_set *set, uint64_t instance, struct column_value *value)
{
    uint64_t place = id_map_get(&set->places, instance), counter = 0;

    if (!place) {
        const struct counted_column *column =
            counter_sdk.query_record_counter_id(instance, &counter) ? NULL
                                                                    : column_of(set, counter);
        size_t number =
            column ? rocp_instance_number(&counter_sdk, &column->shape, instance) : SIZE_MAX;

        if (number >= COLUMN_MAX_INSTANCES)
            return false;
        place = (uint64_t)(column - set->columns + 1) << 32 | number;
        id_map_add(&set->places, instance, place);
    }
    value->column = (uint32_t)(place >> 32) - 1;
    value->instance = (uint32_t)place;
    return true;
}
