#include "export/pftrace_metrics.h"

#include <string.h>

#define BYTES_PER_MB 1e6

struct metric {
    const char *name, *unit, *category;
    double divisor;
};

static const struct {
    const char *label;
    struct metric metric;
} polled[] = {
    {"Resident memory", {"CPU Memory Usage (S)", "MB", "process_sampling", BYTES_PER_MB}},
    {"Virtual memory",
     {"CPU Virtual Memory Usage (S)", "MB", "process_virtual_memory", BYTES_PER_MB}},
    {"Context switches", {"CPU Context Switches (S)", "", "process_context_switch", 1}},
    {"Page faults", {"CPU Page Faults (S)", "", "process_page_fault", 1}},
    {"CPU frequency", {"CPU Frequency (S)", "MHz", "cpu_frequency", 1}},
    /* rocprof-sys has none of these. */
    {"Major page faults", {"CPU Major Page Faults (S)", "", "process_page_fault", 1}},
    {"CPU use", {"CPU Use (S)", "%", "process_sampling", 1}},
    {"Bytes read", {"CPU Data Read (S)", "MB", "process_sampling", BYTES_PER_MB}},
    {"Bytes written", {"CPU Data Written (S)", "MB", "process_sampling", BYTES_PER_MB}},
};

static const struct metric totals[] = {
    [USAGE_USER_NS] = {"CPU User Time (S)", "sec", "process_user_cpu_time", NS_PER_S},
    [USAGE_SYSTEM_NS] = {"CPU Kernel Time (S)", "sec", "process_kernel_cpu_time", NS_PER_S},
    [USAGE_PEAK_MEMORY] = {"CPU Peak Memory (S)", "MB", "process_memory_hwm", BYTES_PER_MB},
};

static void put(struct pftrace_exporter *exporter, uint32_t process, const struct metric *metric,
                const struct instant *value)
{
    struct pftrace_counter counter = {value->label, metric->name, metric->unit, metric->category};

    pftrace_put_value(exporter, process, &counter, value->time, value->value / metric->divisor);
}

bool pftrace_put_metric(struct pftrace_exporter *exporter, const struct instant *value)
{
    const struct label *label = &exporter->run->labels.items[value->label];

    for (size_t i = 0; label->category == CATEGORY_PROCESS && i < ARRAY_SIZE(polled); i++) {
        if (!strcmp(label->name, polled[i].label)) {
            put(exporter, exporter->run->tracks.items[value->track].process, &polled[i].metric,
                value);
            return true;
        }
    }
    return false;
}

void pftrace_put_usage(struct pftrace_exporter *exporter, uint32_t process)
{
    const struct run_process *known = &exporter->run->processes.items[process];

    for (uint32_t i = 0; i < ARRAY_SIZE(totals); i++)
        if (known->usage[i])
            put(exporter, process, &totals[i],
                &(struct instant){.label = (uint32_t)exporter->run->labels.count + i,
                                  .time = known->end,
                                  .value = (double)(known->usage[i] - 1)});
}
