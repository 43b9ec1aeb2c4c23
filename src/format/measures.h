/* What a thread can read at both ends of a region and at each sample, besides the time. */
#pragma once

/* X(id, its label's name in a recording, unit). Each is a running total or a level. */
#define MEASURES(X) \
    X(THREAD_CPU, "thread_cpu_time", "ns") \
    X(PROCESS_CPU, "process_cpu_time", "ns") \
    X(PROCESS_USER, "process_user_time", "ns") /* with the children that it has waited for */ \
    X(PROCESS_SYSTEM, "process_system_time", "ns") \
    X(PROCESS_BUSY, "process_user_and_system_time", "ns") \
    X(THREAD_USER, "thread_user_time", "ns") \
    X(THREAD_SYSTEM, "thread_system_time", "ns") \
    X(PEAK_MEMORY, "peak_memory", "bytes") \
    X(MINOR_FAULTS, "minor_faults", "count") \
    X(MAJOR_FAULTS, "major_faults", "count") \
    X(VOLUNTARY_SWITCHES, "voluntary_switches", "count") \
    X(FORCED_SWITCHES, "forced_switches", "count") \
    X(BLOCKS_IN, "blocks_in", "count") \
    X(BLOCKS_OUT, "blocks_out", "count") \
    X(VIRTUAL_MEMORY, "virtual_memory", "bytes") \
    X(RESIDENT_MEMORY, "resident_memory", "bytes") \
    X(READ_CHARS, "read_chars", "bytes") \
    X(WRITTEN_CHARS, "written_chars", "bytes") \
    X(READ_BYTES, "read_bytes", "bytes") \
    X(WRITTEN_BYTES, "written_bytes", "bytes") \
    X(RECEIVED_BYTES, "rx_bytes", "bytes") \
    X(RECEIVED_PACKETS, "rx_packets", "count") \
    X(RECEIVE_ERRORS, "rx_errors", "count") \
    X(RECEIVE_DROPS, "rx_dropped", "count") \
    X(SENT_BYTES, "tx_bytes", "bytes") \
    X(SENT_PACKETS, "tx_packets", "count") \
    X(SEND_ERRORS, "tx_errors", "count") \
    X(SEND_DROPS, "tx_dropped", "count")

#define MEASURE_MAX_COUNTERS 32

enum measure {
#define MEASURE_ID(id, name, unit) MEASURE_##id,
    MEASURES(MEASURE_ID)
#undef MEASURE_ID
    /* The CPU counters follow, in the order of `struct wire_counters`. */
    MEASURE_FIRST_COUNTER,
    MEASURE_COUNT = MEASURE_FIRST_COUNTER + MEASURE_MAX_COUNTERS
};

_Static_assert(MEASURE_COUNT < 64, "a set of measures is one word");

#define MEASURE_BIT(id) (1ULL << MEASURE_##id)
#define NETWORK_MEASURES (2 * MEASURE_BIT(SEND_DROPS) - MEASURE_BIT(RECEIVED_BYTES))
#define COUNTER_MEASURES (MEASURE_BIT(COUNT) - MEASURE_BIT(FIRST_COUNTER))
