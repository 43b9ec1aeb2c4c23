#include "runtime/counters.h"

#include <sys/resource.h>

#include "runtime/events.h"
#include "runtime/perf_event.h"

static size_t mapping_size(const struct wire_perf_event *event)
{
    return event->reading == READ_BY_RING       ? 2 * CPU_PAGE_SIZE
           : event->reading == READ_BY_REGISTER ? CPU_PAGE_SIZE
                                                : 0;
}

static uint64_t context_switches(const struct thread *thread)
{
    struct rusage usage = {0};

    SYS(SYS_getrusage, RUSAGE_THREAD, &usage);
    return (uint64_t)(usage.ru_nvcsw + usage.ru_nivcsw) - thread->state.own_switches;
}

static bool read_register(struct thread *thread, struct thread_counter *counter, uint64_t *total)
{
    struct counters *counters = &thread->state.counters;
    bool multiplexes = recorder.settings.counters.multiplexes;
    struct counter_snapshot snapshot;

    if (!multiplexes) {
        if (!counter_page_read(counter->page, true, &snapshot)) {
            counters->has_missed = true;
            return false;
        }
        *total = snapshot.count;
        return true;
    }
    /* A signal handler must not move an estimate that is half moved. */
    if (counters->is_scaling)
        return false;
    counters->is_scaling = true;
    atomic_signal_fence(memory_order_seq_cst);

    bool is_known = counter_page_read(counter->page, false, &snapshot) &&
                    counter_page_scale(&counter->estimate, &snapshot, total);
    atomic_signal_fence(memory_order_seq_cst);
    counters->is_scaling = false;
    return is_known;
}

static bool read_event(struct thread *thread, size_t index, uint64_t *total)
{
    struct thread_counter *counter = &thread->counters[index];

    switch (recorder.settings.counters.events[index].reading) {
    case READ_BY_RING:
        *total = counter_page_records(counter->page);
        return true;
    case READ_BY_CPU_CLOCK:
        *total = sys_clock_ns(CLOCK_THREAD_CPUTIME_ID) - counter->start;
        return true;
    case READ_BY_SWITCHES:
        *total = context_switches(thread) - counter->start;
        return true;
    default:
        return read_register(thread, counter, total);
    }
}

uint32_t counters_read(struct thread *thread, uint64_t values[MEASURE_MAX_COUNTERS])
{
    const struct wire_counters *plan = &recorder.settings.counters;
    uint32_t open = thread->state.counters.open, known = 0, complete = 0;
    uint64_t totals[WIRE_MAX_PERF_EVENTS];

    if (!open)
        return 0;
    for (size_t i = 0; i < plan->event_count; i++)
        if (open >> i & 1 && read_event(thread, i, &totals[i]))
            known |= 1U << i;
    for (size_t item = 0; item < plan->count; item++) {
        const float *weights = plan->items[item].weights;
        bool is_complete = true;
        long double sum = 0;

        for (size_t i = 0; i < plan->event_count; i++) {
            if (known >> i & 1)
                sum += weights[i] * (long double)totals[i];
            else if (weights[i] != 0)
                is_complete = false;
        }
        values[item] = (uint64_t)(int64_t)sum;
        complete |= (uint32_t)is_complete << item;
    }
    return complete;
}

static void note_missed(struct thread *thread)
{
    static _Atomic bool is_noted;

    if (thread->state.counters.has_missed && !atomic_exchange(&is_noted, true))
        events_note(true, "CPU counters of some threads",
                    "an event was not on the PMU all the time",
                    "ask for fewer, set PAPI_MULTIPLEXING, or bind to one kind of core");
}

static bool open_event(struct thread *thread, size_t index, bool is_alone)
{
    static _Atomic bool failure_is_noted;
    const struct wire_perf_event *event = &recorder.settings.counters.events[index];
    struct thread_counter *counter = &thread->counters[index];
    struct perf_request request = {.attributes = wire_perf_attributes(event, 0),
                                   .size = mapping_size(event)};
    uint64_t start = 0;

    *counter = (struct thread_counter){0};
    if (request.size && perf_event_start(thread, &request, is_alone)) {
        if (!atomic_exchange(&failure_is_noted, true))
            events_note(true, "CPU counters of some threads", "the kernel refused a perf event",
                        "raise ulimit -l or kernel.perf_event_mlock_kb, or ask for fewer");
        return false;
    }
    counter->page = request.page;
    /* This also takes the page's own fault, before any region can be charged with it. */
    read_event(thread, index, &start);
    counter->start = start;
    return true;
}

void counters_start(struct thread *thread, bool is_alone)
{
    const struct wire_counters *plan = &recorder.settings.counters;
    uint32_t open = 0;

    thread->state.counters = (struct counters){0};
    if (!plan->count || (plan->first_thread_only && thread->state.slot->tid != recorder.pid))
        return;
    for (size_t i = 0; i < plan->event_count; i++)
        open |= (uint32_t)open_event(thread, i, is_alone) << i;
    thread->state.counters.open = open;
    note_missed(thread);
}

void counters_stop(struct thread *thread)
{
    const struct wire_counters *plan = &recorder.settings.counters;
    uint32_t open = atomic_exchange(&thread->state.counters.open, 0);

    if (!open)
        return;
    for (size_t i = 0; i < plan->event_count; i++)
        if (open >> i & 1 && thread->counters[i].page)
            SYS(SYS_munmap, thread->counters[i].page, mapping_size(&plan->events[i]));
    note_missed(thread);
}
