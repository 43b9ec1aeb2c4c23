#include "export/rocprof_names.h"

#include "analysis/gpus.h"
#include "base/text.h"
#include "format/polled.h"

#define BYTES_PER_MB 1e6

struct counter {
    const char *label, *category, *name;
};

static const struct counter metrics[] = {
#define METRIC_ROW(id, label, unit, choices, category, name) {label, category, name},
    PROCESS_METRICS(METRIC_ROW)
#undef METRIC_ROW
};

/* Those with the same name are added up. */
static const struct counter measures[] = {
    {"thread_cpu_time", "thread_cpu_time", "CPU time"},
    {"peak_memory", "thread_peak_memory", "Peak Memory Usage"},
    {"voluntary_switches", "thread_context_switch", "Context Switches"},
    {"forced_switches", "thread_context_switch", "Context Switches"},
    {"minor_faults", "thread_page_fault", "Page Faults"},
    {"major_faults", "thread_page_fault", "Page Faults"},
};

static const struct gpu_counter {
    const char *label, *category, *name, *symbol;
} gpu_metrics[] = {
#define GPU_METRIC_ROW(id, label, unit, category, name, symbol) {label, category, name, symbol},
    GPU_METRIC_TABLE(GPU_METRIC_ROW)
#undef GPU_METRIC_ROW
};

/* The label may go on with the number of an engine. */
static const struct gpu_counter *gpu_counter_of(const struct label *label)
{
    for (size_t i = 0; i < ARRAY_SIZE(gpu_metrics); i++) {
        size_t size = strlen(gpu_metrics[i].label);

        if (text_starts_with(label->name, gpu_metrics[i].label) &&
            (!label->name[size] || text_starts_with(label->name + size, " [")))
            return &gpu_metrics[i];
    }
    return NULL;
}

/* Negative if the label has no such number. */
static long engine_of(const struct label *label, const struct gpu_counter *counter)
{
    const char *rest = counter ? label->name + strlen(counter->label) : "";

    return *rest ? strtol(rest + strlen(" ["), NULL, 10) : -1;
}

char *rocprof_gpu_metric_name(const struct label *label, uint32_t index)
{
    const struct gpu_counter *counter = gpu_counter_of(label);
    long engine = engine_of(label, counter);

    if (counter && engine >= 0)
        return must_format("GPU [%u] %s [%02ld] (S)", index, counter->name, engine);
    return must_format("GPU %s [%u] (S)", counter ? counter->name : gpu_metric_subject(label),
                       index);
}

char *rocprof_gpu_metric_symbol(const struct label *label)
{
    const struct gpu_counter *counter = gpu_counter_of(label);
    long engine = engine_of(label, counter);

    if (counter && engine >= 0)
        return must_format("%s_%ld", counter->symbol, engine);
    return must_strdup(counter ? counter->symbol : label->name);
}

static const struct counter *counter_of(const struct label *label)
{
    for (size_t i = 0; label->category == CATEGORY_PROCESS && i < ARRAY_SIZE(metrics); i++)
        if (!strcmp(label->name, metrics[i].label))
            return &metrics[i];
    for (size_t i = 0; label->category == CATEGORY_MEASURE && i < ARRAY_SIZE(measures); i++)
        if (!strcmp(label->name, measures[i].label))
            return &measures[i];
    return NULL;
}

const char *rocprof_category(enum category category)
{
    static const char *const names[CATEGORY_COUNT] = {
        [CATEGORY_PROCESS] = "process_sampling",
        [CATEGORY_GPU_API] = "rocm_hip_api",
        [CATEGORY_GPU_KERNEL] = "rocm_kernel_dispatch",
        [CATEGORY_GPU_COPY] = "rocm_memory_copy",
        [CATEGORY_PROGRESS] = "causal",
        [CATEGORY_COUNTER] = "thread_hardware_counter",
        [CATEGORY_GPU_DRIVER_API] = "rocm_hsa_api",
        [CATEGORY_GPU_MARKER] = "rocm_marker_api",
        [CATEGORY_COLLECTIVE] = "rocm_rccl_api",
        [CATEGORY_GPU_ALLOCATION] = "rocm_memory_allocate",
        [CATEGORY_GPU_SCRATCH] = "rocm_scratch_memory",
        [CATEGORY_GPU_METRIC] = "amd_smi",
    };

    return category < CATEGORY_COUNT && names[category] ? names[category] : category_name(category);
}

const char *rocprof_category_of(const struct label *label)
{
    const struct counter *counter = counter_of(label);

    if (label->category == CATEGORY_GPU_METRIC && gpu_counter_of(label))
        return gpu_counter_of(label)->category;
    if (label->category != CATEGORY_NODE)
        return counter ? counter->category : rocprof_category(label->category);
    if (text_starts_with(label->name, CPU_FREQUENCY_LABEL))
        return "cpu_frequency";
    return rocprof_category(text_starts_with(label->name, CPU_LOAD_LABEL) ? CATEGORY_PROCESS
                                                                          : CATEGORY_COUNTER);
}

char *rocprof_metric_name(const struct label *label)
{
    const char *name = label->name;

    if (label->category == CATEGORY_PROCESS && counter_of(label))
        return must_format("CPU %s (S)", counter_of(label)->name);
    if (label->category != CATEGORY_NODE)
        return NULL;
    if (text_starts_with(name, CPU_FREQUENCY_LABEL))
        return must_format("CPU Frequency %s (S)", name + strlen(CPU_FREQUENCY_LABEL));
    if (text_starts_with(name, CPU_LOAD_LABEL))
        return must_format("CPU Load %s (S)", name + strlen(CPU_LOAD_LABEL));
    /* To rocprof-sys, a network's counter is one of the first thread's, such as `lo receive byte`.
     */
    return must_format("Thread %.*s [0] (S)", (int)strlen(name) - text_ends_with(name, "s"), name);
}

const char *rocprof_thread_counter(const struct label *label)
{
    if (label->category == CATEGORY_COUNTER)
        return label->description && *label->description ? label->description : label->name;
    return label->category == CATEGORY_MEASURE && counter_of(label) ? counter_of(label)->name
                                                                    : NULL;
}

struct rocprof_unit rocprof_unit(const struct label *label)
{
    /* It shows the counters of CPUs and networks as they come. */
    if (label->category == CATEGORY_COUNTER || label->category == CATEGORY_NODE)
        return (struct rocprof_unit){label->unit, 1};
    if (label->category == CATEGORY_GPU_METRIC && !strcmp(label->unit, "bytes"))
        return (struct rocprof_unit){"megabytes", BYTES_PER_MB};
    if (!strcmp(label->unit, "W") || !strcmp(label->unit, "C"))
        return (struct rocprof_unit){*label->unit == 'W' ? "watts" : "deg C", 1};
    if (!strcmp(label->unit, "bytes"))
        return (struct rocprof_unit){"MB", BYTES_PER_MB};
    if (!strcmp(label->unit, "ns"))
        return (struct rocprof_unit){"sec", NS_PER_S};
    return (struct rocprof_unit){label->unit, 1};
}
