#include "recorder/counter_sets.h"

#include "base/text.h"
#include "devices/counting_sensors.h"
#include "format/spans.h"
#include "recorder/counting_pipe.h"

struct recorded_set {
    uint32_t track;
    struct span_codec codec;
    char *architecture;
    const struct counting_family *family;
    bool is_hardware[COUNTER_SET_MAX_COLUMNS];
    bool has_hardware, has_counted;
    uint64_t span_count, lost_samples;
};

struct recorded_set *counter_sets_define(struct session *session, const struct process *process,
                                         const struct gpu_identity *gpu,
                                         const struct counter_set *set)
{
    struct recorded_set *recorded = must_calloc(1, sizeof(*recorded));
    struct catalog *catalog = &session->catalog;

    if (!process)
        session_define_device(session, NULL, gpu);
    recorded->track = session_track(session, 0, process, TRACK_GPU_COUNTERS, 0, gpu->ordinal, NULL);
    recorded->architecture = must_strdup(set->architecture ? set->architecture : "");
    /* Only AMD's library counts inside a program. */
    recorded->family =
        process || !strcmp(gpu->vendor, amd_counting.vendor) ? &amd_counting : &nvidia_counting;
    span_codec_init(&recorded->codec, set);
    WRITER_RECORD(
        &session->writer,
        RECORD_COUNTER_SET, [SET_TRACK] = recorded->track, [SET_SOURCE] = set->source,
        [SET_PCI] = gpu->pci, [SET_GROUP] = catalog_string(catalog, set->group),
        [SET_ARCHITECTURE] = catalog_string(catalog, set->architecture),
        [SET_INTERVAL_NS] = set->interval_ns, [SET_INTERVAL_CYCLES] = set->interval_cycles,
        [SET_COLUMN_COUNT] = set->column_count);
    for (size_t i = 0; i < set->column_count; i++) {
        const struct column *column = &set->columns[i];

        if (i < COUNTER_SET_MAX_COLUMNS && column_is_hardware_counter(column))
            recorded->has_hardware = recorded->is_hardware[i] = true;
        WRITER_RECORD(&session->writer, RECORD_COLUMN, [COLUMN_TRACK] = recorded->track,
                      [COLUMN_NAME] = catalog_string(catalog, column->name),
                      [COLUMN_VARIABLE] = catalog_string(catalog, column->variable),
                      [COLUMN_UNIT] = catalog_string(catalog, column->unit),
                      [COLUMN_DESCRIPTION] = catalog_string(catalog, column->description),
                      [COLUMN_FORMULA] = catalog_string(catalog, column->formula),
                      [COLUMN_DIMENSIONS] = catalog_string(catalog, column->dimensions),
                      [COLUMN_KIND] = column->kind, [COLUMN_INSTANCES] = column->instances,
                      [COLUMN_USES] = column->uses);
    }
    if (set->source != SPANS_OF_DEVICE)
        catalog_note(catalog, false, "kernels that overlap",
                     "kernels are serialised on each GPU while they are counted, so the run's "
                     "timing is not its usual one",
                     "take times from a run without counters");
    vec_push(&session->counter_sets, recorded);
    return recorded;
}

void counter_sets_add_span(struct session *session, struct recorded_set *set,
                           const struct counted_span *span)
{
    set->span_count += !span->lost_samples;
    set->lost_samples += span->lost_samples;
    for (uint32_t i = 0; i < span->value_count && !set->has_counted; i++)
        set->has_counted = span->values[i].column < COUNTER_SET_MAX_COLUMNS &&
                           set->is_hardware[span->values[i].column] && span->values[i].value != 0;
    span_write(&set->codec, &session->writer, set->track, span);
}

/* Beside a GPU of its kind that does count, one that reads zero was just idle. */
static bool does_kind_count(const struct session *session, const struct recorded_set *set)
{
    vec_each (other, &session->counter_sets)
        if ((*other)->has_counted && !strcmp((*other)->architecture, set->architecture))
            return true;
    return false;
}

static void mark_all_zero(struct session *session, const struct recorded_set *set)
{
    char *why = must_format("every counter read zero: %s", set->family->why_all_zero);
    const char *fix = counting_split_fix(why);

    WRITER_RECORD(&session->writer, RECORD_SET_UNAVAILABLE, [UNAVAILABLE_TRACK] = set->track,
                  [UNAVAILABLE_WHY] = catalog_string(&session->catalog, why),
                  [UNAVAILABLE_FIX] = catalog_string(&session->catalog, fix));
    catalog_note(&session->catalog, false, GPU_COUNTERS, why, fix);
    free(why);
}

void counter_sets_note_faults(struct session *session)
{
    uint64_t lost = 0;

    vec_each (set, &session->counter_sets) {
        lost += (*set)->lost_samples;
        if ((*set)->has_hardware && (*set)->span_count && !does_kind_count(session, *set))
            mark_all_zero(session, *set);
    }
    if (!lost)
        return;

    char *what = must_format("%s %s of GPU counters", text_of_count(lost).text,
                             plural(lost, "sample", "samples"));
    catalog_note(&session->catalog, true, what, "they were lost before they could be read",
                 "choose a longer interval, or fewer counters");
    free(what);
}
