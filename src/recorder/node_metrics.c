#include "recorder/node_metrics.h"

#include <ctype.h>
#include <limits.h>
#include <math.h>

#include "base/text.h"
#include "recorder/metrics.h"
#include "recorder/network.h"

#define MOST_CPUS 65536
/* The kernel counts in steps of 10 ms, so over fewer than these a load is mostly rounding. */
#define LEAST_LOAD_STEPS 8

/* The first columns of a CPU's line in /proc/stat. Those after them repeat parts of these. */
enum { TIME_IDLE = 3, TIME_IO_WAIT = 4, TIME_COLUMNS = 8 };

struct node_series {
    struct label_text label;
    struct series series;
};

struct cpu {
    bool is_chosen, has_cpufreq;
    struct node_series frequency, load;
    uint64_t busy_steps, all_steps, tick;
};

struct traffic {
    struct network_counter counter;
    struct node_series values;
    uint64_t reading, total;
};

struct node_metrics {
    uint32_t track;
    bool wants_frequency, wants_load, needs_cpuinfo, has_polled;
    VEC(struct cpu) cpus; /* by number */
    VEC(struct traffic) traffic;
    network_interfaces interfaces;
};

bool node_metrics_have_cpus(const struct settings *settings)
{
    ranges chosen = {0};

    value_parse_ranges(setting_text(settings, SETTING_SAMPLING_CPUS), &chosen);

    bool has_any = chosen.count;
    vec_free(&chosen);
    return has_any &&
           (metrics_allow(settings, METRIC_FREQUENCY) || metrics_allow(settings, METRIC_CPU_USE));
}

bool node_metrics_are_wanted(const struct settings *settings)
{
    return node_metrics_have_cpus(settings) || *setting_text(settings, SETTING_NETWORK_INTERFACE) ||
           strcasestr(setting_text(settings, SETTING_PAPI_EVENTS), NETWORK_EVENT_PREFIX);
}

static void put(struct session *session, struct node_series *values, uint64_t tick, double value)
{
    metrics_put(session, NULL, &session->polling.node->track, &values->label, &values->series, tick,
                value);
}

/* The next CPU's line of /proc/stat. They come first, after one for their sum. */
static bool next_cpu_times(FILE *file, unsigned *number, uint64_t *busy, uint64_t *all)
{
    char line[512], *at;

    do {
        if (!file || !fgets(line, sizeof(line), file) || !text_starts_with(line, "cpu"))
            return false;
    } while (!isdigit((unsigned char)line[3]));
    *number = (unsigned)strtoul(line + 3, &at, 10);
    *busy = *all = 0;
    for (int column = 0; column < TIME_COLUMNS; column++) {
        uint64_t steps = strtoull(at, &at, 10);

        *all += steps;
        *busy += column == TIME_IDLE || column == TIME_IO_WAIT ? 0 : steps;
    }
    return *number < MOST_CPUS;
}

static struct cpu *chosen_cpu(struct node_metrics *node, size_t number)
{
    return number < node->cpus.count && node->cpus.items[number].is_chosen
               ? &node->cpus.items[number]
               : NULL;
}

static void note_absent_cpus(struct session *session, struct node_metrics *node,
                             const ranges *chosen)
{
    bool lacks_some = !node->cpus.count;

    /* `all` asks only for those that there are. */
    vec_each (range, chosen)
        for (long cpu = range->first; range->last != INT_MAX && cpu <= range->last && !lacks_some;
             cpu++)
            lacks_some = !chosen_cpu(node, (size_t)cpu);
    if (lacks_some)
        catalog_note(&session->catalog, false, "metrics of some CPUs in SAMPLING_CPUS",
                     "/proc/stat does not list them", "choose among those that lscpu shows online");
}

static void start_cpus(struct session *session, struct node_metrics *node)
{
    const struct settings *settings = session->settings;
    FILE *file = fopen("/proc/stat", "re");
    ranges chosen = {0};
    uint64_t busy, all;

    node->wants_frequency = metrics_allow(settings, METRIC_FREQUENCY);
    node->wants_load = metrics_allow(settings, METRIC_CPU_USE);
    value_parse_ranges(setting_text(settings, SETTING_SAMPLING_CPUS), &chosen);
    for (unsigned number; next_cpu_times(file, &number, &busy, &all);) {
        if (!value_is_in_ranges(&chosen, number))
            continue;

        bool has_cpufreq =
            metrics_cpu_frequency(setting_text(settings, SETTING_SYSFS_ROOT), number) > 0;
        node->needs_cpuinfo |= node->wants_frequency && !has_cpufreq;
        *vec_at(&node->cpus, number) = (struct cpu){
            true,
            has_cpufreq,
            {.label = {must_format(CPU_FREQUENCY_LABEL "[%u]", number), "MHz", CATEGORY_NODE}},
            {.label = {must_format(CPU_LOAD_LABEL "[%u]", number), "%", CATEGORY_NODE}},
            busy,
            all,
            session_tick(session)};
    }
    if (file)
        fclose(file);
    note_absent_cpus(session, node, &chosen);
    vec_free(&chosen);
}

static void start_traffic(struct node_metrics *node, const struct settings *settings)
{
    network_counters chosen = {0};

    /* The launcher has refused bad names. */
    network_choose(settings, &chosen);
    if (chosen.count)
        network_read(&node->interfaces);
    vec_each (counter, &chosen) {
        const struct network_interface *now = network_find(&node->interfaces, counter->interface);
        struct label_text label = {network_description(counter->interface, counter->column),
                                   network_unit(counter->column), CATEGORY_NODE};

        vec_push(&node->traffic,
                 (struct traffic){*counter, .values.label = label,
                                  .reading = now ? now->counts[counter->column] : 0});
    }
    vec_free(&chosen);
}

struct node_metrics *node_metrics_start(struct session *session)
{
    if (!node_metrics_are_wanted(session->settings))
        return NULL;

    struct node_metrics *node = must_calloc(1, sizeof(*node));
    if (node_metrics_have_cpus(session->settings))
        start_cpus(session, node);
    start_traffic(node, session->settings);
    return node;
}

static void poll_traffic(struct session *session, struct node_metrics *node)
{
    if (!node->traffic.count)
        return;
    network_read(&node->interfaces);

    uint64_t tick = session_tick(session);
    vec_each (traffic, &node->traffic) {
        const struct network_interface *now =
            network_find(&node->interfaces, traffic->counter.interface);

        if (!now) {
            catalog_note(&session->catalog, false, "the traffic of a network interface",
                         "/proc/net/dev does not list it", "keep it there for the whole run");
            continue;
        }

        /* A count that has fallen was reset. */
        uint64_t reading = now->counts[traffic->counter.column];
        traffic->total += reading - (reading < traffic->reading ? 0 : traffic->reading);
        traffic->reading = reading;
        put(session, &traffic->values, tick, (double)traffic->total);
    }
}

/* A load holds from the start of the interval that it was measured over. */
static void poll_loads(struct session *session, struct node_metrics *node)
{
    FILE *file = fopen("/proc/stat", "re");
    uint64_t busy, all, tick = session_tick(session);

    for (unsigned number; next_cpu_times(file, &number, &busy, &all);) {
        struct cpu *cpu = chosen_cpu(node, number);

        if (!cpu || all < cpu->all_steps + LEAST_LOAD_STEPS || busy < cpu->busy_steps)
            continue;
        put(session, &cpu->load, cpu->tick,
            MIN(round(100 * (double)(busy - cpu->busy_steps) / (double)(all - cpu->all_steps)),
                100));
        cpu->busy_steps = busy;
        cpu->all_steps = all;
        cpu->tick = tick;
    }
    if (file)
        fclose(file);
}

static void poll_cpuinfo(struct session *session, struct node_metrics *node)
{
    FILE *file = fopen("/proc/cpuinfo", "re");
    uint64_t tick = session_tick(session);
    struct cpu *cpu = NULL;
    char line[4096];

    node->needs_cpuinfo = false;
    while (file && fgets(line, sizeof(line), file)) {
        const char *colon = strchr(line, ':');

        if (colon && text_starts_with(line, "processor")) {
            cpu = chosen_cpu(node, strtoul(colon + 1, NULL, 10));
        } else if (colon && cpu && !cpu->has_cpufreq && text_starts_with(line, "cpu MHz") &&
                   strtod(colon + 1, NULL) > 0) {
            put(session, &cpu->frequency, tick, round(strtod(colon + 1, NULL)));
            node->needs_cpuinfo = true;
        }
    }
    if (file)
        fclose(file);
    if (!node->needs_cpuinfo)
        catalog_note(&session->catalog, false, "CPU frequency",
                     "neither cpufreq nor /proc/cpuinfo gives it", METRICS_NO_FREQUENCY_FIX);
}

static void poll_cpufreq(struct session *session, struct node_metrics *node)
{
    const char *root = setting_text(session->settings, SETTING_SYSFS_ROOT);

    vec_each (cpu, &node->cpus) {
        if (!cpu->has_cpufreq)
            continue;

        double megahertz = metrics_cpu_frequency(root, (unsigned)(cpu - node->cpus.items));
        if (megahertz > 0)
            put(session, &cpu->frequency, session_tick(session), megahertz);
        else
            catalog_note(&session->catalog, false, "CPU frequency, for part of the run",
                         "cpufreq stopped answering for a CPU", "keep the chosen CPUs online");
    }
}

void node_metrics_poll(struct session *session, bool is_slow_due)
{
    struct node_metrics *node = session->polling.node;

    if (!session->process_count)
        return;
    node->has_polled = true;
    poll_traffic(session, node);
    if (node->wants_frequency)
        poll_cpufreq(session, node);
    if (is_slow_due && node->needs_cpuinfo)
        poll_cpuinfo(session, node);
    if (is_slow_due && node->wants_load)
        poll_loads(session, node);
}

void node_metrics_catch_up(struct session *session)
{
    if (session->polling.node->has_polled)
        poll_traffic(session, session->polling.node);
    else
        node_metrics_poll(session, true);
}
