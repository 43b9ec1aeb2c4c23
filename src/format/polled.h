/* The metrics that the recorder polls, as a recording names them. */
#pragma once

/*
 * Of a process: X(id, label, unit, the words of CPU_METRICS that choose it, and in rocprof-sys its
 * category and its name). rocprof-sys lacks the last four.
 */
#define PROCESS_METRICS(X) \
    X(RESIDENT, "Resident memory", "bytes", "memory page_rss", "process_sampling", "Memory Usage") \
    X(VIRTUAL, "Virtual memory", "bytes", "memory virt_mem", "process_virtual_memory", \
      "Virtual Memory Usage") \
    X(PEAK, "Peak memory", "bytes", "memory peak_rss", "process_memory_hwm", "Peak Memory") \
    X(SWITCHES, "Context switches", "count", "ctx_switches", "process_context_switch", \
      "Context Switches") \
    X(FAULTS, "Page faults", "count", "page_faults", "process_page_fault", "Page Faults") \
    X(USER_TIME, "User time", "ns", "cpu_time user_time", "process_user_cpu_time", "User Time") \
    X(KERNEL_TIME, "Kernel time", "ns", "cpu_time kernel_time", "process_kernel_cpu_time", \
      "Kernel Time") \
    X(FREQUENCY, "CPU frequency", "MHz", "frequency", "cpu_frequency", "Frequency") \
    X(CPU_USE, "CPU use", "%", "load", "process_sampling", "Use") \
    X(MAJOR_FAULTS, "Major page faults", "count", "page_faults", "process_page_fault", \
      "Major Page Faults") \
    X(READ, "Bytes read", "bytes", "", "process_sampling", "Data Read") \
    X(WRITTEN, "Bytes written", "bytes", "", "process_sampling", "Data Written")

enum metric {
#define METRIC_ID(id, ...) METRIC_##id,
    PROCESS_METRICS(METRIC_ID)
#undef METRIC_ID
        METRIC_COUNT
};

/* Of a CPU, whose number follows, as in `CPU load [3]`. Other metrics of a node are its network's.
 */
#define CPU_FREQUENCY_LABEL "CPU frequency "
#define CPU_LOAD_LABEL "CPU load "
