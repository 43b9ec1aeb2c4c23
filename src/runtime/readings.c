#include "runtime/readings.h"

#include <sys/resource.h>

#include "runtime/counters.h"
#include "runtime/events.h"
#include "runtime/proc_measures.h"

#define PROCESS_USAGE_MEASURES \
    (MEASURE_BIT(PROCESS_USER) | MEASURE_BIT(PROCESS_SYSTEM) | MEASURE_BIT(PROCESS_BUSY))
#define THREAD_USAGE_MEASURES \
    (MEASURE_BIT(THREAD_USER) | MEASURE_BIT(THREAD_SYSTEM) | MEASURE_BIT(MINOR_FAULTS) | \
     MEASURE_BIT(MAJOR_FAULTS) | MEASURE_BIT(VOLUNTARY_SWITCHES) | MEASURE_BIT(FORCED_SWITCHES) | \
     MEASURE_BIT(BLOCKS_IN) | MEASURE_BIT(BLOCKS_OUT))

/* getrusage's peak may be that of the program that made the exec, until this one passes it. */
static _Atomic uint64_t inherited_peak = UINT64_MAX;

static struct rusage usage_of(int who)
{
    struct rusage usage = {0};

    SYS(SYS_getrusage, who, &usage);
    return usage;
}

static uint64_t read_process_usage(uint64_t *values)
{
    struct rusage own = usage_of(RUSAGE_SELF), children = usage_of(RUSAGE_CHILDREN);

    values[MEASURE_PROCESS_USER] = ns_of_timeval(own.ru_utime) + ns_of_timeval(children.ru_utime);
    values[MEASURE_PROCESS_SYSTEM] = ns_of_timeval(own.ru_stime) + ns_of_timeval(children.ru_stime);
    values[MEASURE_PROCESS_BUSY] = values[MEASURE_PROCESS_USER] + values[MEASURE_PROCESS_SYSTEM];
    return PROCESS_USAGE_MEASURES;
}

static uint64_t read_thread_usage(const struct thread *thread, uint64_t *values)
{
    struct rusage usage = usage_of(RUSAGE_THREAD);

    values[MEASURE_THREAD_USER] = ns_of_timeval(usage.ru_utime);
    values[MEASURE_THREAD_SYSTEM] = ns_of_timeval(usage.ru_stime);
    values[MEASURE_MINOR_FAULTS] = (uint64_t)usage.ru_minflt;
    values[MEASURE_MAJOR_FAULTS] = (uint64_t)usage.ru_majflt;
    values[MEASURE_VOLUNTARY_SWITCHES] = (uint64_t)usage.ru_nvcsw - thread->state.own_switches;
    values[MEASURE_FORCED_SWITCHES] = (uint64_t)usage.ru_nivcsw;
    values[MEASURE_BLOCKS_IN] = (uint64_t)usage.ru_inblock;
    values[MEASURE_BLOCKS_OUT] = (uint64_t)usage.ru_oublock;
    if ((uint64_t)usage.ru_maxrss * KIB <= inherited_peak || values[MEASURE_PEAK_MEMORY])
        return THREAD_USAGE_MEASURES;
    values[MEASURE_PEAK_MEMORY] = (uint64_t)usage.ru_maxrss * KIB;
    return THREAD_USAGE_MEASURES | MEASURE_BIT(PEAK_MEMORY);
}

/* Waiting for the helper that reads the files is a context switch that is not the program's. */
static uint64_t read_files(struct thread *thread, uint64_t wanted, uint64_t *values)
{
    uint64_t mask = sys_block_signals(), before = (uint64_t)usage_of(RUSAGE_THREAD).ru_nvcsw;
    uint64_t found = proc_measures_read(thread, wanted, values);

    thread->state.own_switches += (uint64_t)usage_of(RUSAGE_THREAD).ru_nvcsw - before;
    sys_restore_signals(mask);
    return found;
}

static void pack(struct packed_reading *reading, uint64_t measures)
{
    size_t count = 0;

    reading->measures = measures;
    for (uint64_t rest = measures; rest; rest &= rest - 1)
        reading->values[count++] = reading->values[__builtin_ctzll(rest)];
    reading->size = (1 + count) * sizeof(uint64_t);
}

static uint64_t read_quickly(struct thread *thread, uint64_t wanted, uint64_t *values)
{
    uint64_t found = MEASURE_BIT(THREAD_CPU) | MEASURE_BIT(PROCESS_CPU);

    if (wanted & COUNTER_MEASURES)
        found |= (uint64_t)counters_read(thread, values + MEASURE_FIRST_COUNTER)
                 << MEASURE_FIRST_COUNTER;
    if (wanted & MEASURE_BIT(THREAD_CPU))
        values[MEASURE_THREAD_CPU] = sys_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    if (wanted & MEASURE_BIT(PROCESS_CPU))
        values[MEASURE_PROCESS_CPU] = sys_clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    if (wanted & PROCESS_USAGE_MEASURES)
        found |= read_process_usage(values);
    if (wanted & (THREAD_USAGE_MEASURES | MEASURE_BIT(PEAK_MEMORY)))
        found |= read_thread_usage(thread, values);
    return found & wanted;
}

void readings_take(struct thread *thread, uint64_t wanted, enum reading_files files,
                   struct packed_reading *reading)
{
    uint64_t found = 0, *values = reading->values, *peak = &values[MEASURE_PEAK_MEMORY];

    *peak = 0;
    if (files == READ_FILES_FIRST && wanted & PROC_MEASURES)
        found |= read_files(thread, wanted, values);
    found |= read_quickly(thread, wanted & ~found, values);
    if (files == READ_FILES_LAST && wanted & PROC_MEASURES)
        found |= read_files(thread, wanted, values);
    /* The kernel's figure for the peak is an estimate, which can step back. */
    if (wanted & found & MEASURE_BIT(PEAK_MEMORY))
        *peak = thread->state.peak_memory = MAX(thread->state.peak_memory, *peak);
    pack(reading, wanted & found);
}

void readings_put_for_sample(struct thread *thread, struct stream *stream, uint64_t tick)
{
    struct packed_reading reading;

    if (likely(!recorder.settings.sample_measures))
        return;
    readings_take(thread, recorder.settings.sample_measures, READ_NO_FILES, &reading);
    stream_put(stream, WIRE_READING, tick, WIRE_READING_FOR_NEXT, &reading, reading.size);
}

static void put_own(struct thread *thread, uint32_t purpose)
{
    const struct wire_settings *settings = &recorder.settings;
    uint64_t measures = settings->region_measures | settings->sample_measures;
    struct packed_reading reading;

    if (!measures || thread->is_ours)
        return;
    readings_take(thread, measures,
                  settings->region_measures & PROC_MEASURES ? READ_FILES_LAST : READ_NO_FILES,
                  &reading);
    events_put_unpaused(WIRE_READING, purpose, &reading, reading.size);
}

void readings_start(struct thread *thread, bool is_alone)
{
    if (inherited_peak == UINT64_MAX &&
        (recorder.settings.region_measures | recorder.settings.sample_measures))
        inherited_peak = (uint64_t)usage_of(RUSAGE_THREAD).ru_maxrss * KIB;
    thread->state.own_switches = thread->state.peak_memory = 0;
    if (!thread->is_ours)
        counters_start(thread, is_alone);
    put_own(thread, WIRE_READING_FIRST);
}

void readings_stop(struct thread *thread)
{
    put_own(thread, WIRE_READING_LAST);
    counters_stop(thread);
}

void readings_end_process(void)
{
    if (local.thread)
        put_own(local.thread, WIRE_READING_LAST);
}
