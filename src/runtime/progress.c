#include "runtime/progress.h"

#include <string.h>

#include "runtime/delays.h"
#include "runtime/events.h"
#include "runtime/names.h"

/* Two threads may both take the last place, which is harmless. */
static struct wire_point *find_or_add(uint32_t name, enum wire_point_kind kind)
{
    struct wire_progress *progress = &recorder.control->progress;
    uint32_t key = wire_point_key(name, kind), first = key * 0x9e3779b1U >> 16;

    for (uint32_t probe = 0; probe < WIRE_MAX_POINTS; probe++) {
        uint32_t slot = (first + probe) % WIRE_MAX_POINTS, found = progress->keys[slot];

        if (!found && kind == WIRE_POINT_LATENCY &&
            progress->latency_count >= WIRE_MAX_LATENCY_POINTS)
            return NULL;
        if (!found && atomic_compare_exchange_strong(&progress->keys[slot], &found, key)) {
            progress->latency_count += kind == WIRE_POINT_LATENCY;
            found = key;
        }
        if (found == key)
            return &progress->points[slot];
    }
    return NULL;
}

struct wire_point *progress_point(const char *text, enum wire_point_kind kind)
{
    static _Atomic bool has_noted;

    size_t size = strlen(text);
    uint32_t name = names_intern(text, MIN(size, NAME_MAX_SIZE), CATEGORY_PROGRESS);
    struct wire_point *point = name ? find_or_add(name, kind) : NULL;

    if (unlikely(!point) && !has_noted && !atomic_exchange(&has_noted, true))
        events_note(false, "some progress points",
                    "a run has room for 256 names, of which 192 may be latency points",
                    "give the same name to all units of one kind of work");
    return point;
}

/* The thread pays first, so that it is counted at the time when it would have got here. */
static struct wire_point_lane *reach(const char *text, enum wire_point_kind kind)
{
    struct wire_point *point = progress_point(text, kind);
    size_t thread =
        local.thread ? (size_t)(local.thread->state.slot - recorder.control->threads) : 0;

    delays_pay();
    return point ? &point->lanes[thread % WIRE_POINT_LANES] : NULL;
}

static uint64_t stamp_now(void)
{
    return wire_point_stamp(clock_ns(CLOCK_MONOTONIC) - recorder.control->causal.delay_ns);
}

void progress_visit(const char *text)
{
    struct wire_point_lane *lane = reach(text, WIRE_POINT_THROUGHPUT);

    if (lane)
        lane->arrivals++;
}

void progress_mark(const char *text)
{
    if (progress_is_counted())
        progress_visit(text);
    else
        events_put(WIRE_MARK, events_name(text, CATEGORY_PROGRESS), NULL, 0);
}

void progress_arrive(const char *text)
{
    struct wire_point_lane *lane = reach(text, WIRE_POINT_LATENCY);

    if (lane) {
        lane->balance += stamp_now();
        lane->arrivals++;
    }
}

void progress_depart(const char *text)
{
    struct wire_point_lane *lane = reach(text, WIRE_POINT_LATENCY);

    if (lane) {
        lane->balance -= stamp_now();
        lane->departures++;
    }
}
