#include "export/pftrace/thinning.h"

#include <math.h>

#include "export/pftrace/annotations.h"

struct point {
    uint64_t time;
    double value;
};

/* The marks of one name on one track, the values of one counter, or the like samples of a track. */
struct series {
    uint64_t key;
    bool has_begun;
    uint64_t held, weight;
    struct point least, most, last;
};

struct series_set {
    VEC(struct series) all;
    struct map links;
};

struct pftrace_thinner {
    struct series_set sets[DETAIL_KINDS];
};

static struct series *series_of(struct pftrace_exporter *exporter, enum detail_kind kind,
                                uint64_t key)
{
    if (!exporter->thinner)
        exporter->thinner = must_calloc(1, sizeof(*exporter->thinner));

    struct series_set *set = &exporter->thinner->sets[kind];
    uint32_t link = map_get(&set->links, key);
    if (!link) {
        link = 1 + (uint32_t)vec_push(&set->all, (struct series){.key = key});
        map_put(&set->links, key, link);
    }
    return vec_at(&set->all, link - 1);
}

/* Gives whether `time` is in the same grain as the last. */
static bool follows_closely(struct pftrace_exporter *exporter, enum detail_kind kind,
                            struct series *series, uint64_t time)
{
    uint64_t grain = exporter->detail.grain[kind], last = series->last.time;
    bool had_begun = series->has_begun;

    series->has_begun = true;
    if (had_begun)
        detail_count_span(&exporter->census.spans[kind], MAX(time, last) - MIN(time, last));
    return had_begun && grain && time / grain == last / grain;
}

static void put_held_marks(struct pftrace_exporter *exporter, struct series *marks)
{
    if (!marks->held)
        return;

    struct pftrace_title title = pftrace_merged_title(exporter, (uint32_t)marks->key);
    struct pftrace_event packet = pftrace_open_mark(
        exporter, pftrace_regions(&exporter->tracks, (uint32_t)(marks->key >> 32)),
        marks->last.time, &title);
    pftrace_annotate(&exporter->file.packets, "merged", ANNOTATION_UINT, marks->held);
    pftrace_close_event(exporter, packet);
    exporter->census.events[DETAIL_MARKS]++;
    marks->held = 0;
}

bool pftrace_merge_mark(struct pftrace_exporter *exporter, const struct instant *mark)
{
    struct series *marks = series_of(exporter, DETAIL_MARKS, map_pair(mark->track, mark->label));
    bool is_merged = follows_closely(exporter, DETAIL_MARKS, marks, mark->time);

    if (is_merged)
        marks->held++;
    else
        put_held_marks(exporter, marks);
    marks->last.time = mark->time;
    return is_merged;
}

static void put_point(struct pftrace_exporter *exporter, uint64_t uuid, struct point point)
{
    byte_vec *out = &exporter->file.packets;

    exporter->census.events[DETAIL_POINTS]++;
    if (pftrace_only_counts(exporter, 1))
        return;

    struct pftrace_event packet = {pftrace_open_shared_packet(exporter, point.time), 0};
    packet.event = pb_open(out, PACKET_TRACK_EVENT);
    pb_number(out, TRACK_EVENT_TYPE, TYPE_COUNTER);
    pb_number(out, TRACK_EVENT_TRACK, uuid);
    pb_fixed(out, TRACK_EVENT_VALUE, &point.value);
    pftrace_close_event(exporter, packet);
}

/* Perfetto puts them in order. */
static void put_held_points(struct pftrace_exporter *exporter, struct series *values)
{
    if (!values->held)
        return;
    if (values->least.time != values->last.time)
        put_point(exporter, values->key, values->least);
    if (values->most.time != values->last.time && values->most.time != values->least.time)
        put_point(exporter, values->key, values->most);
    put_point(exporter, values->key, values->last);
    values->held = 0;
}

void pftrace_thin_point(struct pftrace_exporter *exporter, uint64_t uuid, uint64_t time,
                        double value)
{
    struct series *values = series_of(exporter, DETAIL_POINTS, uuid);
    struct point point = {time, value};

    if (follows_closely(exporter, DETAIL_POINTS, values, time)) {
        if (!values->held || value < values->least.value || isnan(values->least.value))
            values->least = point;
        if (!values->held || value > values->most.value || isnan(values->most.value))
            values->most = point;
        values->held++;
    } else {
        put_held_points(exporter, values);
        put_point(exporter, uuid, point);
    }
    values->last = point;
}

bool pftrace_keeps_sample(struct pftrace_exporter *exporter, uint32_t track, uint32_t series,
                          uint64_t *weight)
{
    uint64_t grain = exporter->detail.grain[DETAIL_SAMPLES];

    if (!grain)
        return true;

    struct series *samples = series_of(exporter, DETAIL_SAMPLES, map_pair(track, series));
    samples->weight += *weight;
    /* Threads start at different places, so that short ones get their share too. */
    if ((++samples->held + track) % grain)
        return false;
    *weight = samples->weight;
    samples->weight = 0;
    return true;
}

void pftrace_finish_thinning(struct pftrace_exporter *exporter)
{
    struct pftrace_thinner *thinner = exporter->thinner;

    if (!thinner)
        return;
    vec_each (marks, &thinner->sets[DETAIL_MARKS].all)
        put_held_marks(exporter, marks);
    vec_each (values, &thinner->sets[DETAIL_POINTS].all)
        put_held_points(exporter, values);
    for (size_t kind = 0; kind < DETAIL_KINDS; kind++) {
        vec_free(&thinner->sets[kind].all);
        map_free(&thinner->sets[kind].links);
    }
    free(thinner);
    exporter->thinner = NULL;
}

static void put_notice_in(struct pftrace_exporter *exporter, uint32_t process, const char *text)
{
    struct pftrace_row row = {0};

    pftrace_start_row(&exporter->tracks, process, must_strdup("Less detail than was recorded"),
                      &row);

    struct pftrace_event packet = pftrace_open_event(
        exporter, &row, TYPE_INSTANT, exporter->selection->from,
        &(struct pftrace_title){pftrace_spare_title_id(exporter->run), PFTRACE_NOTICE, text});
    pftrace_annotate_text(&exporter->file.packets, "full_detail", TIMELINE_FULL_DETAIL);
    pftrace_close_event(exporter, packet);
}

void pftrace_put_notice(struct pftrace_exporter *exporter, struct exchange_arguments *facts)
{
    static const char *const names[] = {[DETAIL_SLICES] = "sonde_slices_merged_under_ns",
                                        [DETAIL_MARKS] = "sonde_marks_merged_within_ns",
                                        [DETAIL_POINTS] = "sonde_counters_thinned_within_ns",
                                        [DETAIL_SAMPLES] = "sonde_one_sample_in"};
    char *text = detail_describe(&exporter->detail);

    for (size_t kind = 0; kind < DETAIL_KINDS; kind++)
        if (exporter->detail.grain[kind])
            facts->items[facts->count++] = (struct argument){names[kind], ARGUMENT_UNSIGNED,
                                                             .bits = exporter->detail.grain[kind]};
    for (uint32_t process = 0; text && process < exporter->tracks.processes.count; process++) {
        if (exporter->tracks.processes.items[process].pid) {
            put_notice_in(exporter, process, text);
            break;
        }
    }
    free(text);
}
