#include "recorder/causal/points.h"

#include <string.h>

#include "format/experiments.h"
#include "recorder/session.h"

static void find_new(struct progress_points *points, const struct wire_control *control)
{
    for (uint32_t slot = 0; slot < WIRE_MAX_POINTS; slot++) {
        uint32_t key = control->progress.keys[slot], category;

        if (!key || points->is_known[slot])
            continue;
        points->is_known[slot] = true;

        struct progress_point point = {.name = catalog_read_wire_name(control, key >> 1, &category),
                                       .is_latency = (key & 1) == WIRE_POINT_LATENCY,
                                       .slot = slot};
        if (point.name)
            vec_push(&points->all, point);
    }
}

/* The time in flight up to now, in the high bits of a word. It wraps, but its differences hold. */
static uint64_t area_of(uint64_t balance, uint64_t about_in_flight, uint64_t virtual_ns)
{
    /* The two counts were read a moment apart from the balance, whose low bits put them right. */
    uint64_t in_flight = about_in_flight + (uint64_t)(int16_t)(balance - about_in_flight);

    _Static_assert(WIRE_STAMP_COUNT_BITS == 16, "the cast above");
    return in_flight * wire_point_stamp(virtual_ns) - balance;
}

static void read_point(struct progress_point *point, const struct wire_point *shared,
                       uint64_t virtual_ns, uint64_t passed_ns)
{
    uint64_t arrivals = 0, departures = 0, area = 0;

    for (size_t i = 0; i < WIRE_POINT_LANES; i++) {
        const struct wire_point_lane *lane = &shared->lanes[i];
        uint64_t ended = lane->departures, balance = lane->balance, begun = lane->arrivals;

        arrivals += begun;
        departures += ended;
        area += area_of(balance, begun - ended, virtual_ns);
    }

    uint64_t coz_ended = shared->coz_departures.count, coz_begun = shared->coz_arrivals.count;
    point->counts.arrivals = arrivals + coz_begun;
    if (!point->is_latency)
        return;
    point->counts.departures = departures + coz_ended;

    int64_t units = (int64_t)(area - point->last_area) >> WIRE_STAMP_COUNT_BITS;
    uint64_t coz_in_flight = coz_begun - coz_ended;
    uint64_t twice_sampled_ns = (coz_in_flight + (uint64_t)point->last_coz_in_flight) * passed_ns;
    point->counts.in_flight_ns =
        (int64_t)((uint64_t)point->counts.in_flight_ns + (uint64_t)(units * WIRE_STAMP_UNIT_NS) +
                  (uint64_t)((int64_t)twice_sampled_ns / 2));
    point->last_area = area;
    point->last_coz_in_flight = (int64_t)coz_in_flight;
}

void points_read(struct progress_points *points, const struct wire_control *control,
                 uint64_t virtual_ns)
{
    /* It may wrap below 0: a delay is added at once, and takes time to pay. */
    uint64_t passed_ns = points->last_virtual_ns ? virtual_ns - points->last_virtual_ns : 0;

    find_new(points, control);
    vec_each (point, &points->all) {
        const struct wire_point *shared = &control->progress.points[point->slot];

        read_point(point, shared, virtual_ns, passed_ns);
        points->needs_watching |= point->is_latency && shared->coz_arrivals.count;
    }
    points->last_virtual_ns = virtual_ns;
}

void points_free(struct progress_points *points)
{
    vec_each (point, &points->all)
        free(point->name);
    vec_free(&points->all);
}

static void write_total(struct session *session, const char *name, const char *ending,
                        uint64_t count)
{
    char *text = must_format("%s%s", name, ending);
    uint32_t label = catalog_label(&session->catalog, text, strlen(text), CATEGORY_PROGRESS, NULL);

    WRITER_RECORD(&session->writer,
                  RECORD_POINT_TOTAL, [POINT_TOTAL_LABEL] = label, [POINT_TOTAL_COUNT] = count);
    free(text);
}

/* Only a function's point is there before its first visit. */
static void note_never_called(struct session *session, const char *name)
{
    char *what = must_format("the progress point %s", name);

    catalog_note(&session->catalog, false, what, "that function was never called",
                 "give --progress one that is called once for each unit of work");
    free(what);
}

void points_write_totals(struct session *session)
{
    struct progress_points points = {0};

    if (session->wire.counts_progress)
        points_read(&points, session->pool.control, 0);
    vec_each (point, &points.all) {
        write_total(session, point->name, point->is_latency ? " [begun]" : "",
                    point->counts.arrivals);
        if (point->is_latency)
            write_total(session, point->name, " [ended]", point->counts.departures);
        else if (!point->counts.arrivals && session->wire.counts_functions)
            note_never_called(session, point->name);
    }
    points_free(&points);
}
