#include "export/timemory/components.h"

#include <string.h>

#define NAMED(name) name, name, name
#define OF(measure) .first_measure = MEASURE_##measure, .last_measure = MEASURE_##measure

const struct component components[] = {
    {NAMED("wall_clock"), 78, FORM_TIME, .description = "Real-clock timer (i.e. wall-clock timer)"},
    {NAMED("monotonic_clock"), 35, FORM_TIME, .description = "Wall-clock timer"},
    {NAMED("monotonic_raw_clock"), 36, FORM_TIME, .description = "Wall-clock timer"},
    {NAMED("trip_count"), 61, FORM_CALLS, .description = "Counts number of invocations"},
    {NAMED("cpu_clock"), 4, FORM_AMOUNT, "Total CPU time spent in both user- and kernel-mode",
     OF(PROCESS_BUSY)},
    {NAMED("cpu_util"), 8, FORM_UTILIZATION,
     "Percentage of CPU-clock time divided by wall-clock time", OF(PROCESS_BUSY)},
    {NAMED("user_clock"), 62, FORM_AMOUNT, "CPU time spent in user-mode", OF(PROCESS_USER)},
    {"system_clock", "system_clock", "sys_clock", 56, FORM_AMOUNT, "CPU time spent in kernel-mode",
     OF(PROCESS_SYSTEM)},
    {NAMED("thread_cpu_clock"), 58, FORM_AMOUNT, "CPU-clock timer for the calling thread",
     OF(THREAD_CPU)},
    {NAMED("thread_cpu_util"), 59, FORM_UTILIZATION,
     "Percentage of CPU-clock time divided by wall-clock time for calling thread", OF(THREAD_CPU)},
    {NAMED("process_cpu_clock"), 51, FORM_AMOUNT,
     "CPU-clock timer for the calling process (all threads)", OF(PROCESS_CPU)},
    {NAMED("process_cpu_util"), 52, FORM_UTILIZATION,
     "Percentage of CPU-clock time divided by wall-clock time for calling process (all threads)",
     OF(PROCESS_CPU)},
    {NAMED("user_mode_time"), 63, FORM_AMOUNT, "CPU time spent executing in user mode (via rusage)",
     OF(THREAD_USER)},
    {NAMED("kernel_mode_time"), 30, FORM_AMOUNT,
     "CPU time spent executing in kernel mode (via rusage)", OF(THREAD_SYSTEM)},
    {NAMED("peak_rss"), 47, FORM_AMOUNT,
     "Changes in the high-water mark of memory allocated in RAM", OF(PEAK_MEMORY)},
    {NAMED("current_peak_rss"), 19, FORM_LEVEL,
     "Absolute value of high-water mark of memory allocation in RAM", OF(PEAK_MEMORY)},
    {NAMED("page_rss"), 44, FORM_AMOUNT, "Amount of memory allocated in pages of memory",
     OF(RESIDENT_MEMORY)},
    {NAMED("virtual_memory"), 73, FORM_AMOUNT, "Records the change in virtual memory",
     OF(VIRTUAL_MEMORY)},
    {"num_major_page_faults", "major_page_faults", "num_major_page_faults", 40, FORM_AMOUNT,
     "Number of page faults serviced that required I/O activity", OF(MAJOR_FAULTS)},
    {"num_minor_page_faults", "minor_page_faults", "num_minor_page_faults", 41, FORM_AMOUNT,
     "Number of page faults serviced without any I/O activity", OF(MINOR_FAULTS)},
    {"voluntary_context_switch", "vol_cxt_swch", "voluntary_context_switch", 74, FORM_AMOUNT,
     "Number of context switches due to a process voluntarily giving up the processor",
     OF(VOLUNTARY_SWITCHES)},
    {"priority_context_switch", "prio_cxt_swch", "priority_context_switch", 50, FORM_AMOUNT,
     "Number of context switches due to a higher priority process or the end of a time slice",
     OF(FORCED_SWITCHES)},
    {"num_io_in", "io_in", "num_io_in", 38, FORM_AMOUNT,
     "Number of times the filesystem had to perform input", OF(BLOCKS_IN)},
    {"num_io_out", "io_out", "num_io_out", 39, FORM_AMOUNT,
     "Number of times the filesystem had to perform output", OF(BLOCKS_OUT)},
    {NAMED("read_bytes"), 53, FORM_WITH_RATE, "Number of bytes fetched from the storage layer",
     OF(READ_BYTES), .rate = "read_rate"},
    {NAMED("written_bytes"), 79, FORM_WITH_RATE, "Number of bytes sent to the storage layer",
     OF(WRITTEN_BYTES), .rate = "written_rate"},
    {NAMED("read_char"), 54, FORM_WITH_RATE, "Number of bytes read by system calls; not disk I/O",
     OF(READ_CHARS), .rate = "read_rate"},
    {NAMED("written_char"), 80, FORM_WITH_RATE,
     "Number of bytes written by system calls; not disk I/O", OF(WRITTEN_CHARS),
     .rate = "written_rate"},
    {NAMED("network_stats"), 37, FORM_AMOUNT, "Reports network bytes, packets, errors, dropped",
     .first_measure = MEASURE_RECEIVED_BYTES, .last_measure = MEASURE_SEND_DROPS},
    {NAMED("papi_array"), 45, FORM_COUNTERS, .description = "Fixed-size array of PAPI HW counters"},
    {NAMED("papi_vector"), 46, FORM_COUNTERS,
     .description = "Dynamically allocated array of PAPI HW counters"},
    {NAMED("sampling_cpu_clock"), 0, FORM_TIME, "CPU time, from samples", .tree = TREE_CPU_SAMPLES},
    {NAMED("sampling_wall_clock"), 0, FORM_TIME, "Wall-clock time, from samples",
     .tree = TREE_ALL_SAMPLES,
     .without_waits = "Wall-clock time on the CPU, from samples (waits were not sampled)"},
    {NAMED("sampling_percent"), 0, FORM_SHARE, "Share of each thread's sampled time",
     .tree = TREE_FLAT_SAMPLES},
    {NAMED("sampling_papi_array"), 0, FORM_COUNTERS, "CPU counters, from samples",
     .tree = TREE_ALL_SAMPLES},
    {NAMED("sampling_overflow"), 0, FORM_COUNTERS, "Events, from samples on a counter's overflow",
     .tree = TREE_OVERFLOWS},
    {NAMED("comm_data"), 0, FORM_TRAFFIC, "Bytes that calls moved between ranks",
     .tree = TREE_TRAFFIC},
};

const size_t component_count = ARRAY_SIZE(components);

static const struct {
    const char *name, *unit;
} measures[] = {
#define MEASURE_TEXTS(id, name, unit) {name, unit},
    MEASURES(MEASURE_TEXTS)
#undef MEASURE_TEXTS
};

bool component_has_lists(const struct component *component)
{
    return component->form == FORM_COUNTERS || component->form == FORM_WITH_RATE ||
           component->first_measure != component->last_measure;
}

static enum quantity quantity_in(const char *unit)
{
    if (!strcmp(unit, "ns"))
        return QUANTITY_TIME;
    return strcmp(unit, "bytes") ? QUANTITY_COUNT : QUANTITY_MEMORY;
}

enum quantity component_quantity(const struct component *component)
{
    switch (component->form) {
    case FORM_TIME:
        return QUANTITY_TIME;
    case FORM_TRAFFIC:
        return QUANTITY_MEMORY;
    case FORM_SHARE:
    case FORM_UTILIZATION:
        return QUANTITY_PERCENT;
    case FORM_CALLS:
    case FORM_COUNTERS:
        return QUANTITY_COUNT;
    default:
        return quantity_in(measures[component->first_measure].unit);
    }
}

static uint32_t label_of_measure(const struct run *run, enum measure measure)
{
    vec_each (label, &run->labels)
        if (label->category == CATEGORY_MEASURE && !strcmp(label->name, measures[measure].name))
            return (uint32_t)(label - run->labels.items);
    return 0;
}

static void add_metrics_of(metric_vec *metrics, const struct component *component,
                           enum measure measure, uint32_t label)
{
    struct metric metric = {component->name, component->rate ? FORM_AMOUNT : component->form,
                            component_quantity(component), label};

    if (component->first_measure != component->last_measure) {
        metric.name = measures[measure].name;
        metric.quantity = quantity_in(measures[measure].unit);
    }
    vec_push(metrics, metric);
    if (component->rate)
        vec_push(metrics, (struct metric){component->rate, FORM_WITH_RATE, QUANTITY_RATE, label});
}

metric_vec component_metrics(const struct component *component, const struct run *run)
{
    enum component_form form = component->form;
    metric_vec metrics = {0};

    if (form == FORM_TIME || form == FORM_SHARE || form == FORM_CALLS || form == FORM_TRAFFIC) {
        vec_push(&metrics,
                 (struct metric){component->name, form, component_quantity(component), 0});
    } else if (form == FORM_COUNTERS) {
        for (uint32_t id = 1; id < run->labels.count; id++) {
            const struct label *label = &run->labels.items[id];

            if (label->category == CATEGORY_COUNTER)
                vec_push(&metrics,
                         (struct metric){label->name, FORM_AMOUNT, quantity_in(label->unit), id});
        }
    } else {
        for (enum measure at = component->first_measure; at <= component->last_measure; at++) {
            uint32_t label = label_of_measure(run, at);

            if (label)
                add_metrics_of(&metrics, component, at, label);
        }
    }
    return metrics;
}
