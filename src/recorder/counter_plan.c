#include "recorder/counter_plan.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"
#include "recorder/counter_probe.h"
#include "recorder/network.h"

#define MAX_NOTES 16
#define FEWER_FIX "ask for fewer events"

struct notes {
    size_t count;
    struct counter_note items[MAX_NOTES];
};

/* Shared with the child that makes it. */
struct plan {
    const struct settings *settings;
    struct wire_counters wire;
    struct notes notes;
    struct counter_probe probe;
    bool is_done;
    int status;
    char error[1024];
};

static struct notes last_notes;

/* Events that fail for one reason share a note, as far as it has room. */
static void add_note(struct notes *notes, const char *subject, const char *name, const char *why,
                     const char *fix)
{
    struct counter_note *note = notes->items;

    for (; note < notes->items + notes->count; note++) {
        size_t used = strlen(note->what);

        if (text_starts_with(note->what, subject) && !strcmp(note->why, why) &&
            used + strlen(name) + 2 < sizeof(note->what)) {
            snprintf(note->what + used, sizeof(note->what) - used, ", %s", name);
            return;
        }
    }
    if (notes->count == MAX_NOTES) {
        *--note =
            (struct counter_note){"more CPU counters", "there are too many to name", FEWER_FIX};
        return;
    }
    notes->count++;
    snprintf(note->what, sizeof(note->what), "%s %s", subject, name);
    snprintf(note->why, sizeof(note->why), "%s", why);
    snprintf(note->fix, sizeof(note->fix), "%s", fix);
}

static int leave_out(struct plan *plan, const char *subject, const char *name,
                     const struct counter_obstacle *obstacle)
{
    if (setting_is_on(plan->settings, SETTING_PAPI_FAIL_ON_ERROR))
        return error_set(ENOTSUP, "cannot count %s: %s; %s, or turn off PAPI_FAIL_ON_ERROR", name,
                         obstacle->why, obstacle->fix);
    if (!setting_is_on(plan->settings, SETTING_PAPI_QUIET))
        add_note(&plan->notes, subject, name, obstacle->why, obstacle->fix);
    return 0;
}

static int define(const struct plan *plan, enum setting_id source, const char *name,
                  struct counter_definition *definition)
{
    int status = counter_define(name, definition);

    if (status)
        return error_set(-status, "%s: %s", plan->settings->values[source].origin, error_message());
    /* Without a PMU, a CPU or a PAPI that had the event would not help. */
    if (*definition->obstacle.why && text_starts_with(name, "PAPI_") && *definition->description)
        counter_probe_lacks_pmu(&definition->obstacle);
    return 0;
}

static void describe(struct wire_counter *counter, const char *name,
                     const struct counter_definition *definition)
{
    snprintf(counter->name, sizeof(counter->name), "%s", name);
    snprintf(counter->description, sizeof(counter->description), "%s", definition->description);
    snprintf(counter->unit, sizeof(counter->unit), "%s",
             definition->terms[0].reading == READ_BY_CPU_CLOCK ? "ns" : "count");
}

/* Gives its index. Counters that have an event in common share it. */
static int add_event(struct plan *plan, struct wire_perf_event event,
                     struct counter_obstacle *obstacle)
{
    struct wire_counters *wire = &plan->wire;

    event.pinned |= event.reading == READ_BY_REGISTER && !wire->multiplexes;
    for (uint32_t i = 0; i < wire->event_count; i++)
        if (!memcmp(&wire->events[i], &event, sizeof(event)))
            return (int)i;
    if (wire->event_count == WIRE_MAX_PERF_EVENTS)
        counter_obstruct(obstacle, FEWER_FIX, "Sonde counts at most %d native events",
                         WIRE_MAX_PERF_EVENTS);
    if (*obstacle->why || !counter_probe_add(&plan->probe, &event, 0, obstacle))
        return -1;
    wire->events[wire->event_count] = event;
    return (int)wire->event_count++;
}

static int add_counter(struct plan *plan, const char *name)
{
    struct wire_counters *wire = &plan->wire;
    uint32_t events_before = wire->event_count;
    size_t probed_before = plan->probe.descriptors.count;
    struct counter_definition definition;
    struct counter_obstacle *obstacle = &definition.obstacle;
    struct wire_counter counter = {0};
    bool may_take_turns = false;
    int status = define(plan, SETTING_PAPI_EVENTS, name, &definition);

    if (status)
        return status;
    if (wire->count == MEASURE_MAX_COUNTERS)
        counter_obstruct(obstacle, FEWER_FIX, "Sonde has room for %d", MEASURE_MAX_COUNTERS);
    for (size_t i = 0; i < definition.term_count && !*obstacle->why; i++) {
        int index = add_event(plan, definition.terms[i], obstacle);

        if (index >= 0)
            counter.weights[index] += (float)definition.weights[i];
        may_take_turns |= wire->multiplexes && definition.terms[i].reading == READ_BY_REGISTER;
    }
    if (*obstacle->why) {
        wire->event_count = events_before;
        counter_probe_keep(&plan->probe, probed_before);
        return leave_out(plan, "CPU counter", name, obstacle);
    }
    describe(&counter, name, &definition);
    wire->items[wire->count++] = counter;
    if (may_take_turns)
        add_note(&plan->notes, "exact counts of", name,
                 "with multiplexing, events take turns and their counts are scaled estimates",
                 "turn off PAPI_MULTIPLEXING, and count fewer events in each run");
    return 0;
}

/* As in rocprof-sys, the number is a frequency if the event is a clock. */
static uint64_t overflow_period(const struct settings *settings, bool is_clock)
{
    double number = setting_number(settings, SETTING_SAMPLING_OVERFLOW_FREQ);

    if (!setting_is_on(settings, SETTING_SAMPLING_OVERFLOW))
        return (uint64_t)setting_number(settings, SETTING_PAPI_OVERFLOW);
    if (number <= 0)
        number = setting_number(settings, SETTING_SAMPLING_FREQ);
    return (uint64_t)MIN(MAX(is_clock ? 1e9 / number : number, 1), 1e18);
}

static int add_overflow(struct plan *plan, enum setting_id source, const char *name)
{
    /* The kernel would lengthen a clock's period to 10 us without a word. */
    const uint64_t least_clock_period_ns = 50 * NS_PER_US;
    struct counter_definition definition;
    int status = define(plan, source, name, &definition);

    if (status)
        return status;

    struct wire_perf_event event = definition.terms[0];
    bool is_clock = event.reading == READ_BY_CPU_CLOCK;
    uint64_t period = overflow_period(plan->settings, is_clock);
    if (is_clock && period < least_clock_period_ns)
        return error_set(EINVAL, "%s cannot be sampled more than %s times a second; ask for less",
                         name, text_of_count(NS_PER_S / least_clock_period_ns).text);
    event.pinned |= event.reading == READ_BY_REGISTER;
    counter_probe_alone(&definition, period);
    if (*definition.obstacle.why ||
        !counter_probe_add(&plan->probe, &event, period, &definition.obstacle))
        return leave_out(plan, "overflow sampling on", name, &definition.obstacle);
    describe(&plan->wire.overflow, name, &definition);
    plan->wire.overflow_event = event;
    plan->wire.overflow_period = period;
    return 0;
}

static int make(struct plan *plan, const text_vec *names)
{
    const struct settings *settings = plan->settings;
    int status = 0;

    plan->wire.multiplexes = setting_is_on(settings, SETTING_PAPI_MULTIPLEXING);
    plan->wire.first_thread_only = !setting_is_on(settings, SETTING_PAPI_THREADING);
    if (setting_is_on(settings, SETTING_SAMPLING_OVERFLOW))
        status = add_overflow(plan, SETTING_SAMPLING_OVERFLOW_EVENT,
                              setting_text(settings, SETTING_SAMPLING_OVERFLOW_EVENT));
    else if (setting_is_on(settings, SETTING_PAPI_OVERFLOW) && names->count)
        status = add_overflow(plan, SETTING_PAPI_EVENTS, names->items[0]);
    vec_each (name, names)
        status = status ? status : add_counter(plan, *name);
    return status;
}

/* PAPI's components load drivers, start threads and set variables: none may reach the program. */
static int make_in_child(struct plan *plan, const text_vec *names)
{
    pid_t child = fork();

    if (child < 0)
        return error_set(errno, "cannot start a process to ask PAPI: %s", strerror(errno));
    if (child == 0) {
        dup2(STDERR_FILENO, STDOUT_FILENO);
        plan->status = make(plan, names);
        snprintf(plan->error, sizeof(plan->error), "%s", error_message());
        plan->is_done = true;
        _exit(0);
    }
    while (waitpid(child, NULL, 0) < 0 && errno == EINTR)
        ;
    if (plan->is_done)
        return plan->status ? error_set(-plan->status, "%s", plan->error) : 0;
    *plan = (struct plan){.settings = plan->settings};
    return leave_out(plan, "CPU counters", "of any kind",
                     &(struct counter_obstacle){"PAPI crashed", "try papi_component_avail"});
}

/* The network's counters belong to no thread, so the recorder polls them. */
static text_vec names_of_cpu_events(const struct settings *settings)
{
    text_vec all = text_split(setting_text(settings, SETTING_PAPI_EVENTS), ","), names = {0};

    vec_each (name, &all) {
        bool is_wanted = !network_is_event(*name);

        vec_each (earlier, &names)
            is_wanted &= strcasecmp(*earlier, *name) != 0;
        if (is_wanted)
            vec_push(&names, must_strdup(*name));
    }
    text_vec_free(&all);
    return names;
}

static int plan_names(const struct settings *settings, const text_vec *names,
                      struct wire_counters *wire)
{
    struct plan *plan =
        mmap(NULL, sizeof(*plan), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    if (plan == MAP_FAILED)
        out_of_memory();
    plan->settings = settings;

    int status = make_in_child(plan, names);
    memcpy(wire, &plan->wire, sizeof(*wire));
    last_notes = plan->notes;
    munmap(plan, sizeof(*plan));
    return status;
}

int counter_plan(const struct settings *settings, struct wire_counters *wire)
{
    bool samples = setting_is_on(settings, SETTING_SAMPLING_OVERFLOW);
    text_vec names = names_of_cpu_events(settings);
    int status = 0;

    last_notes.count = 0;
    if (setting_is_on(settings, SETTING_PAPI_OVERFLOW) && (samples || !names.count))
        status = error_set(EINVAL, "%s: PAPI_OVERFLOW samples on the first of PAPI_EVENTS; %s",
                           settings->values[SETTING_PAPI_OVERFLOW].origin,
                           samples ? "use either it or SAMPLING_OVERFLOW" : "name an event there");
    else if (samples || names.count)
        status = plan_names(settings, &names, wire);
    text_vec_free(&names);
    return status;
}

const struct counter_note *counter_plan_notes(size_t *count)
{
    *count = last_notes.count;
    return last_notes.items;
}
