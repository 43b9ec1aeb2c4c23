#include "recorder/readings.h"

#include "base/text.h"
#include "recorder/network.h"
#include "recorder/session.h"

/* Each takes a kilobyte. Deeper regions have times, but no amounts. */
#define MAX_OPEN_READINGS 16384

#define for_each_measure(measure, set) \
    for (uint64_t rest_ = (set), (measure); \
         rest_ && ((measure) = (uint64_t)__builtin_ctzll(rest_), true); rest_ &= rest_ - 1)

struct named_measures {
    const char *names;
    uint64_t measures;
};

static const struct named_measures thread_tracks[] = {
    {"thread_cpu_time", MEASURE_BIT(THREAD_CPU)},
    {"thread_peak_memory", MEASURE_BIT(PEAK_MEMORY)},
    {"thread_page_fault", MEASURE_BIT(MINOR_FAULTS) | MEASURE_BIT(MAJOR_FAULTS)},
    {"thread_context_switch", MEASURE_BIT(VOLUNTARY_SWITCHES) | MEASURE_BIT(FORCED_SWITCHES)},
};

static const struct named_measures components[] = {
    {"cpu_clock cpu_util", MEASURE_BIT(PROCESS_BUSY)},
    {"user_clock", MEASURE_BIT(PROCESS_USER)},
    {"system_clock", MEASURE_BIT(PROCESS_SYSTEM)},
    {"thread_cpu_clock thread_cpu_util", MEASURE_BIT(THREAD_CPU)},
    {"process_cpu_clock process_cpu_util", MEASURE_BIT(PROCESS_CPU)},
    {"user_mode_time", MEASURE_BIT(THREAD_USER)},
    {"kernel_mode_time", MEASURE_BIT(THREAD_SYSTEM)},
    {"peak_rss current_peak_rss", MEASURE_BIT(PEAK_MEMORY)},
    {"page_rss", MEASURE_BIT(RESIDENT_MEMORY)},
    {"virtual_memory", MEASURE_BIT(VIRTUAL_MEMORY)},
    {"num_minor_page_faults", MEASURE_BIT(MINOR_FAULTS)},
    {"num_major_page_faults", MEASURE_BIT(MAJOR_FAULTS)},
    {"voluntary_context_switch", MEASURE_BIT(VOLUNTARY_SWITCHES)},
    {"priority_context_switch", MEASURE_BIT(FORCED_SWITCHES)},
    {"num_io_in", MEASURE_BIT(BLOCKS_IN)},
    {"num_io_out", MEASURE_BIT(BLOCKS_OUT)},
    {"read_char", MEASURE_BIT(READ_CHARS)},
    {"written_char", MEASURE_BIT(WRITTEN_CHARS)},
    {"read_bytes", MEASURE_BIT(READ_BYTES)},
    {"written_bytes", MEASURE_BIT(WRITTEN_BYTES)},
    {"network_stats", NETWORK_MEASURES},
};

static const struct {
    const char *name, *unit;
} measures[MEASURE_FIRST_COUNTER] = {
#define MEASURE_TEXTS(id, name, unit) {name, unit},
    MEASURES(MEASURE_TEXTS)
#undef MEASURE_TEXTS
};

static uint64_t measures_of_components(const struct settings *settings)
{
    text_vec names = text_split(setting_text(settings, SETTING_TIMEMORY_COMPONENTS), ",");
    uint64_t set = 0;

    vec_each (name, &names)
        for (size_t i = 0; i < ARRAY_SIZE(components); i++)
            set |= text_has_word(components[i].names, *name) ? components[i].measures : 0;
    text_vec_free(&names);
    return set;
}

static uint64_t measures_of_thread_tracks(const struct settings *settings)
{
    uint64_t set = 0;

    for (size_t i = 0; i < ARRAY_SIZE(thread_tracks); i++)
        if (!collection_leaves_out(settings, thread_tracks[i].names))
            set |= thread_tracks[i].measures;
    return set;
}

void readings_choose(const struct settings *settings, struct wire_settings *wire)
{
    uint64_t counters = ((1ULL << wire->counters.count) - 1) << MEASURE_FIRST_COUNTER;
    const char *interface = setting_text(settings, SETTING_NETWORK_INTERFACE);
    const char *net = strcasestr(setting_text(settings, SETTING_PAPI_EVENTS), NETWORK_EVENT_PREFIX);
    bool has_timeline =
        setting_is_on(settings, SETTING_TRACE) || setting_is_on(settings, SETTING_USE_ROCPD);

    wire->region_measures = measures_of_components(settings) | counters;
    if (collection_is_in_cpu_time(settings))
        wire->region_measures |= MEASURE_BIT(PROCESS_CPU);
    if (net && setting_is_on(settings, SETTING_PROFILE))
        wire->region_measures |= NETWORK_MEASURES;
    if (net && !*interface)
        interface = net + strlen(NETWORK_EVENT_PREFIX);
    snprintf(wire->network_interface, sizeof(wire->network_interface), "%.*s",
             (int)strcspn(interface, ":,"), interface);
    if (wire->sample_period_ns)
        wire->sample_measures =
            counters |
            (settings->is_rocprof && has_timeline ? measures_of_thread_tracks(settings) : 0);
}

bool readings_unpack(struct reading *reading, const volatile uint64_t *words, size_t count)
{
    reading->measures = count ? *words++ : 0;
    if (reading->measures >> MEASURE_COUNT ||
        count != 1 + (size_t)__builtin_popcountll(reading->measures))
        return false;
    for_each_measure (measure, reading->measures)
        reading->values[measure] = *words++;
    return true;
}

static struct thread_readings *readings_of(struct thread *thread)
{
    if (!thread->readings)
        thread->readings = must_calloc(1, sizeof(*thread->readings));
    return thread->readings;
}

static void note_unread(struct session *session, uint64_t unread)
{
    for_each_measure (measure, unread & ~COUNTER_MEASURES)
        catalog_note(&session->catalog, false,
                     NETWORK_MEASURES >> measure & 1 ? "network counts of regions"
                                                     : "memory and I/O counts of regions",
                     "the program's /proc does not have them",
                     "mount /proc for it, and check NETWORK_INTERFACE");
}

void readings_accept(struct session *session, struct thread *thread, uint32_t purpose,
                     const struct reading *reading)
{
    struct thread_readings *readings = readings_of(thread);

    readings->latest = *reading;
    readings->has_moved_on = purpose != WIRE_READING_FIRST;
    readings->is_pending = purpose == WIRE_READING_FOR_NEXT;
    if (purpose == WIRE_READING_FIRST) {
        readings->first = readings->at_last_sample = *reading;
        note_unread(session, session->wire.region_measures & ~reading->measures);
    }
    /* A thread goes on after its last reading if an exec fails, or in late exit handlers. */
    if (purpose == WIRE_READING_LAST || (readings->is_pending && readings->last.measures))
        readings->last = *reading;
}

uint64_t readings_process_cpu_ns(const struct thread *thread)
{
    return thread->readings ? thread->readings->latest.values[MEASURE_PROCESS_CPU] : 0;
}

/* 0 if the user has left the measure's category out, or the program has made the measure up. */
static uint32_t label_of(struct session *session, uint64_t measure)
{
    uint32_t *label = &session->measure_labels[measure];
    uint64_t counter = measure - MEASURE_FIRST_COUNTER;

    if (*label)
        return *label;
    if (measure < MEASURE_FIRST_COUNTER)
        *label =
            catalog_label(&session->catalog, measures[measure].name, strlen(measures[measure].name),
                          CATEGORY_MEASURE, measures[measure].unit);
    else if (counter < session->wire.counters.count &&
             !session->collection.is_left_out[CATEGORY_COUNTER])
        *label = catalog_counter_label(&session->catalog, &session->wire.counters.items[counter]);
    return *label;
}

static int64_t growth(const struct reading *from, const struct reading *to, uint64_t measure)
{
    return (int64_t)(to->values[measure] - from->values[measure]);
}

static void write_amount(struct session *session, const struct thread *thread, uint64_t tick,
                         uint64_t measure, int64_t total, int64_t nested, uint64_t level)
{
    const uint64_t fields[] = {[AMOUNT_LABEL] = label_of(session, measure),
                               [AMOUNT_TOTAL] = signed_to_field(total),
                               [AMOUNT_NESTED] = signed_to_field(nested),
                               [AMOUNT_LEVEL] = level};

    if (!fields[AMOUNT_LABEL])
        return;
    writer_ready_track(&session->writer, thread->track);
    writer_put_event(&session->writer, EVENT_AMOUNT, tick, fields, ARRAY_SIZE(fields));
}

void readings_begin_region(struct thread *thread)
{
    struct thread_readings *readings = thread->readings;

    if (readings && readings->is_pending && readings->open.count < MAX_OPEN_READINGS)
        vec_push(&readings->open,
                 (struct open_reading){readings->latest, .depth = thread->open_regions.count});
}

void readings_end_region(struct session *session, struct thread *thread)
{
    struct thread_readings *readings = thread->readings;

    if (!readings || !readings->open.count ||
        vec_last(&readings->open)->depth != thread->open_regions.count)
        return;

    const struct open_reading *open = &readings->open.items[--readings->open.count];
    const struct reading *end = readings->is_pending ? &readings->latest : &readings->last;
    int64_t *outer = readings->open.count ? vec_last(&readings->open)->nested : readings->nested;
    for_each_measure (measure, open->begin.measures & end->measures) {
        int64_t total = growth(&open->begin, end, measure);

        write_amount(session, thread, thread->last_tick, measure, total, open->nested[measure],
                     end->values[measure]);
        outer[measure] = (int64_t)((uint64_t)outer[measure] + (uint64_t)total);
    }
}

void readings_sample(struct session *session, struct thread *thread, const struct reading *reading,
                     uint64_t tick, bool is_written)
{
    struct reading *before = &readings_of(thread)->at_last_sample;

    for_each_measure (measure, is_written ? reading->measures : 0) {
        bool is_new = !(before->measures >> measure & 1);
        int64_t total = is_new ? 0 : growth(before, reading, measure);

        /* The thread's own tracks need only the changes. */
        if (measure >= MEASURE_FIRST_COUNTER ? !is_new : total || is_new)
            write_amount(session, thread, tick, measure, total, 0, reading->values[measure]);
    }
    *before = *reading;
    thread->readings->has_moved_on = true;
    for_each_measure (measure, thread->readings->is_pending ? 0 : reading->measures)
        thread->readings->latest.values[measure] = reading->values[measure];
}

/* A counter's total over the run needs every thread, and samples keep it close to the truth. */
static void stand_in_for_last(struct session *session, struct thread_readings *readings,
                              bool was_cut)
{
    if (readings->has_moved_on)
        readings->last = readings->latest;
    if (was_cut)
        return;
    readings->last.measures &= COUNTER_MEASURES;
    if (readings->first.measures & COUNTER_MEASURES && !session->wire.sample_period_ns)
        catalog_note(&session->catalog, true, "the last counts of some threads",
                     "they were still running when their process ended",
                     "turn sampling on, which reads the counters as the threads run");
}

void readings_end_thread(struct session *session, struct thread *thread, bool was_cut)
{
    struct thread_readings *readings = thread->readings;

    if (!readings)
        return;

    if (!readings->last.measures)
        stand_in_for_last(session, readings, was_cut);

    const struct reading *last = &readings->last;
    for_each_measure (measure,
                      readings->first.measures & last->measures & session->wire.region_measures) {
        if (label_of(session, measure))
            WRITER_RECORD(
                &session->writer, RECORD_THREAD_AMOUNT, [THREAD_AMOUNT_TRACK] = thread->track,
                [THREAD_AMOUNT_LABEL] = label_of(session, measure),
                [THREAD_AMOUNT_TOTAL] = signed_to_field(growth(&readings->first, last, measure)),
                [THREAD_AMOUNT_NESTED] = signed_to_field(readings->nested[measure]),
                [THREAD_AMOUNT_LEVEL] = last->values[measure]);
    }
    vec_free(&readings->open);
    free(readings);
    thread->readings = NULL;
}
