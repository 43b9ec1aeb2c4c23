#include "recorder/metrics.h"

#include <math.h>

#include "base/files.h"
#include "base/text.h"
#include "recorder/gpu_metrics.h"
#include "recorder/node_metrics.h"
#include "recorder/procfs.h"

#define SLOW_PERIOD_NS (95 * NS_PER_MS)

static const struct {
    struct label_text label;
    const char *choices, *category;
} metrics[METRIC_COUNT] = {
#define METRIC_ROW(id, label, unit, choices, category, name) \
    {{label, unit, CATEGORY_PROCESS}, choices, category},
    PROCESS_METRICS(METRIC_ROW)
#undef METRIC_ROW
};

bool metrics_allow(const struct settings *settings, enum metric metric)
{
    char *categories = must_format("%s process process_sampling", metrics[metric].category);
    bool is_left_out = collection_leaves_out(settings, categories);
    bool is_chosen = setting_lists(settings, SETTING_CPU_METRICS, "all") ||
                     collection_lists_any(settings, SETTING_CPU_METRICS, metrics[metric].choices);

    free(categories);
    return is_chosen && !is_left_out && setting_is_on(settings, SETTING_USE_PROCESS_SAMPLING);
}

static bool is_wanted(const struct settings *settings, enum metric metric)
{
    /* The frequencies of chosen CPUs take the place of that of each process. */
    if (metric == METRIC_FREQUENCY && node_metrics_have_cpus(settings))
        return false;
    return setting_is_on(settings, SETTING_CPU_FREQ_ENABLED) && metrics_allow(settings, metric);
}

bool metrics_are_wanted(const struct settings *settings)
{
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
        if (is_wanted(settings, metric))
            return true;
    return node_metrics_are_wanted(settings);
}

void metrics_start(struct session *session)
{
    struct polling *polling = &session->polling;

    for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
        polling->wants_processes |= polling->wants[metric] = is_wanted(session->settings, metric);
    polling->node = node_metrics_start(session);
    polling->gpus = gpu_metrics_start(session);
}

void metrics_put(struct session *session, const struct process *process, uint32_t *track,
                 const struct label_text *label, struct series *series, uint64_t tick, double value)
{
    if ((series->label && series->last == value) ||
        !session_is_open(session, &session->collection.metrics, tick))
        return;
    series->last = value;
    if (!series->label)
        series->label = catalog_label(&session->catalog, label->name, strlen(label->name),
                                      label->category, label->unit);
    if (!*track)
        *track = session_track(session, 0, process, TRACK_METRICS, 0, 0, NULL);
    WRITER_EVENT(&session->writer, *track, EVENT_VALUE,
                 tick, [VALUE_LABEL] = series->label, [VALUE_BITS] = value_to_field(value));
}

static void put(struct session *session, struct process *process, enum metric metric, uint64_t tick,
                double value)
{
    if (session->polling.wants[metric])
        metrics_put(session, process, &process->metrics.track, &metrics[metric].label,
                    &process->metrics.series[metric], tick, value);
}

/* The value holds from the start of the interval that it was measured over. */
static void put_cpu_use(struct session *session, struct process *process, uint64_t tick,
                        uint64_t cpu_ns)
{
    struct process_metrics *state = &process->metrics;
    uint64_t ns =
        tick > state->cpu_tick ? timebase_ns(&session->timebase, tick - state->cpu_tick) : 0;

    /* Over less than a few of the kernel's ticks, the ratio is mostly rounding. */
    if (!ns || ns < 2 * session->wire.kernel_tick_ns || cpu_ns < state->cpu_ns)
        return;
    put(session, process, METRIC_CPU_USE, state->cpu_tick,
        round(100 * (double)(cpu_ns - state->cpu_ns) / (double)ns));
    state->cpu_ns = cpu_ns;
    state->cpu_tick = tick;
}

static void put_counts(struct session *session, struct process *process, uint64_t tick)
{
    const uint64_t *usage = process->metrics.usage;

    if (usage[USAGE_PEAK_MEMORY])
        put(session, process, METRIC_PEAK, tick, (double)(usage[USAGE_PEAK_MEMORY] - 1));
    if (usage[USAGE_USER_NS]) {
        put(session, process, METRIC_USER_TIME, tick, (double)(usage[USAGE_USER_NS] - 1));
        put(session, process, METRIC_KERNEL_TIME, tick, (double)(usage[USAGE_SYSTEM_NS] - 1));
    }
    if (usage[USAGE_MINOR_FAULTS]) {
        put(session, process, METRIC_FAULTS, tick,
            (double)(usage[USAGE_MINOR_FAULTS] + usage[USAGE_MAJOR_FAULTS] - 2));
        put(session, process, METRIC_MAJOR_FAULTS, tick, (double)(usage[USAGE_MAJOR_FAULTS] - 1));
    }
    if (usage[USAGE_VOLUNTARY_SWITCHES])
        put(session, process, METRIC_SWITCHES, tick,
            (double)(usage[USAGE_VOLUNTARY_SWITCHES] + usage[USAGE_FORCED_SWITCHES] - 2));
}

static void raise_usage(struct process *process, enum usage usage, uint64_t value)
{
    process->metrics.usage[usage] = MAX(process->metrics.usage[usage], value + 1);
}

/* The kernel counts switches by thread. This is also where a thread's new name is noticed. */
static void poll_thread(struct session *session, struct thread *thread)
{
    struct process *process = thread->process;
    uint64_t voluntary, forced, peak_kb;
    char text[4096];

    if (process->visible_pid != process->pid || thread->slot->state != WIRE_RUNNING ||
        !file_read_text(text, sizeof(text), "/proc/%d/task/%d/status", process->pid, thread->tid))
        return;
    if (procfs_number_after(text, "\nvoluntary_ctxt_switches:", &voluntary) &&
        procfs_number_after(text, "\nnonvoluntary_ctxt_switches:", &forced)) {
        process->metrics.voluntary_switches += voluntary;
        process->metrics.forced_switches += forced;
        process->metrics.has_switches = true;
    }
    if (procfs_number_after(text, "\nVmHWM:", &peak_kb))
        raise_usage(process, USAGE_PEAK_MEMORY, peak_kb * KIB);
    *strchrnul(text, '\n') = '\0';
    if (strchr(text, '\t'))
        session_name_thread(session, thread, strchr(text, '\t') + 1);
}

double metrics_cpu_frequency(const char *sysfs_root, unsigned cpu)
{
    char kilohertz[32];

    file_read_text(kilohertz, sizeof(kilohertz),
                   "%s/devices/system/cpu/cpu%u/cpufreq/scaling_cur_freq", sysfs_root, cpu);
    return round(strtod(kilohertz, NULL) / 1000);
}

static void poll_frequency(struct session *session, struct process *process, uint64_t tick,
                           unsigned cpu)
{
    double megahertz =
        metrics_cpu_frequency(setting_text(session->settings, SETTING_SYSFS_ROOT), cpu);

    if (megahertz > 0) {
        put(session, process, METRIC_FREQUENCY, tick, megahertz);
        return;
    }
    catalog_note(&session->catalog, false, "CPU frequency", METRICS_NO_FREQUENCY_WHY,
                 METRICS_NO_FREQUENCY_FIX);
    /* It is worth asking again only if some other CPU has answered. */
    session->polling.wants[METRIC_FREQUENCY] = process->metrics.series[METRIC_FREQUENCY].label;
}

static void poll_io(struct session *session, struct process *process, uint64_t tick)
{
    uint64_t read, written;
    char text[1024];

    file_read_text(text, sizeof(text), "/proc/%d/io", process->visible_pid);
    if (procfs_number_after(text, "rchar:", &read) &&
        procfs_number_after(text, "wchar:", &written)) {
        put(session, process, METRIC_READ, tick, (double)read);
        put(session, process, METRIC_WRITTEN, tick, (double)written);
        process->metrics.io_failures = 0;
    } else if (++process->metrics.io_failures == 2) {
        /* Once may be the process ending. */
        catalog_note(&session->catalog, false, "I/O counts of some processes",
                     "/proc/PID/io cannot be read",
                     "the kernel needs task I/O accounting, and the program must stay dumpable");
    }
}

static void poll_process(struct session *session, struct process *process)
{
    struct process_metrics *state = &process->metrics;
    struct process_status status;
    clockid_t cpu_clock;

    if (!process->visible_pid || !procfs_read_status(process->visible_pid, &status))
        return;

    const bool *wants = session->polling.wants;
    uint64_t tick = state->poll_tick = session_tick(session);
    if (wants[METRIC_CPU_USE] && !clock_getcpuclockid(process->visible_pid, &cpu_clock))
        put_cpu_use(session, process, tick, clock_ns(cpu_clock));
    raise_usage(process, USAGE_USER_NS, status.user_ns);
    raise_usage(process, USAGE_SYSTEM_NS, status.system_ns);
    raise_usage(process, USAGE_MINOR_FAULTS, status.minor_faults);
    raise_usage(process, USAGE_MAJOR_FAULTS, status.major_faults);
    if (state->has_switches) {
        raise_usage(process, USAGE_VOLUNTARY_SWITCHES, state->voluntary_switches);
        raise_usage(process, USAGE_FORCED_SWITCHES, state->forced_switches);
    }
    /* Once the first thread has ended, /proc shows no memory. */
    if (status.virtual_bytes)
        raise_usage(process, USAGE_PEAK_MEMORY, status.resident_bytes);
    put_counts(session, process, tick);
    if (!status.virtual_bytes)
        return;
    put(session, process, METRIC_RESIDENT, tick, (double)status.resident_bytes);
    put(session, process, METRIC_VIRTUAL, tick, (double)status.virtual_bytes);
    if (wants[METRIC_READ])
        poll_io(session, process, tick);
    if (wants[METRIC_FREQUENCY])
        poll_frequency(session, process, tick, status.last_cpu);
}

static void poll_processes(struct session *session, bool is_slow_due)
{
    const bool *wants = session->polling.wants;

    if (!procfs_is_ours()) {
        catalog_note(&session->catalog, false, "process metrics",
                     "/proc is missing, or belongs to another pid namespace", "mount it afresh");
        return;
    }
    vec_each (entry, &session->processes) {
        if (*entry) {
            (*entry)->metrics.voluntary_switches = (*entry)->slot->voluntary_switches;
            (*entry)->metrics.forced_switches = (*entry)->slot->forced_switches;
        }
    }
    vec_each (entry, &session->threads)
        if (*entry && (is_slow_due || wants[METRIC_SWITCHES]))
            poll_thread(session, *entry);
    vec_each (entry, &session->processes)
        if (*entry)
            poll_process(session, *entry);
}

void metrics_poll(struct session *session)
{
    struct polling *polling = &session->polling;
    uint64_t now = clock_ns(CLOCK_MONOTONIC);
    bool is_slow_due = now >= polling->slow_due_ns;

    if (is_slow_due)
        polling->slow_due_ns = now + SLOW_PERIOD_NS;
    if (polling->wants_processes)
        poll_processes(session, is_slow_due);
    if (polling->node)
        node_metrics_poll(session, is_slow_due);
}

void metrics_finish(struct session *session, struct process *process, uint64_t usage[USAGE_COUNT])
{
    uint64_t *known = process->metrics.usage;
    bool is_exact = process->slot->state == WIRE_ENDED && process->slot->usage[USAGE_USER_NS];

    for (enum usage i = 0; is_exact && i < USAGE_COUNT; i++)
        usage[i] = known[i] = MAX(known[i], process->slot->usage[i]);
    /* Even as of the last poll, this is worth knowing of a process that was killed. */
    usage[USAGE_PEAK_MEMORY] = known[USAGE_PEAK_MEMORY];
    if (session->polling.node)
        node_metrics_catch_up(session);
    if (!is_exact)
        return;
    put_cpu_use(session, process, process->alive_tick,
                usage[USAGE_USER_NS] + usage[USAGE_SYSTEM_NS] - 2);
    put_counts(session, process, MAX(process->alive_tick, process->metrics.poll_tick));
}
