#include "export/otf2/events.h"

#include <math.h>

#define UNDATED UINT64_MAX

static uint32_t add_lane(struct otf2_events *events, uint32_t track)
{
    id_vec *lanes = &vec_at(&events->tracks, track)->lanes;
    uint32_t location = (uint32_t)vec_push(
        &events->locations, (struct otf2_location){track, .lane = (uint32_t)lanes->count});

    vec_push(lanes, location);
    return location;
}

static uint32_t location_of(struct otf2_events *events, uint32_t track)
{
    const id_vec *lanes = &vec_at(&events->tracks, track)->lanes;

    return lanes->count ? lanes->items[0] : add_lane(events, track);
}

static void add(struct otf2_events *events, struct otf2_event event, enum otf2_step step)
{
    event.step = (uint8_t)step;
    spill_push(&events->spill, &event);
}

static void add_attribute(struct otf2_events *events, struct otf2_event at, struct argument value)
{
    at.attribute = value;
    add(events, at, STEP_ATTRIBUTE);
}

static void add_number(struct otf2_events *events, struct otf2_event at, const char *name,
                       uint64_t number)
{
    if (number)
        add_attribute(events, at, (struct argument){name, ARGUMENT_UNSIGNED, .bits = number});
}

static void add_arguments(struct otf2_events *events, struct otf2_event at,
                          const struct extras *extras)
{
    if (extras)
        vec_each (argument, &extras->arguments)
            add_attribute(events, at, *argument);
}

static void add_metric(struct otf2_events *events, struct otf2_event at, enum otf2_step step,
                       uint32_t label, double value)
{
    at.label = label;
    at.value = value;
    if (isfinite(value))
        add(events, at, step);
}

static struct otf2_event event_at(struct otf2_events *events, uint32_t track, uint32_t label,
                                  uint64_t time)
{
    return (struct otf2_event){time, location_of(events, track), .label = label};
}

static void on_begin(void *context, const struct region *region)
{
    struct otf2_events *events = context;
    struct otf2_event enter = event_at(events, region->track, region->label, region->start);

    vec_push(&events->tracks.items[region->track].undated, 0);
    add_arguments(events, enter, region->extras);
    add_number(events, enter, "flow", region->flow);
    enter.stack = region->stack;
    add(events, enter, STEP_ENTER);
}

/* A message leaves at its call's start and arrives at its end. The window may have neither. */
static bool is_outside(const struct otf2_events *events, const struct region *region, uint32_t kind)
{
    return kind == EXCHANGE_SEND ? region->is_clipped
                                 : kind == EXCHANGE_RECEIVE && region->end >= events->selection->to;
}

static void add_halves(struct otf2_events *events, const struct region *region, enum otf2_step step,
                       uint64_t time)
{
    struct otf2_event event = event_at(events, region->track, region->label, time);

    vec_each (exchange, &region->extras->exchanges) {
        bool has_peer = exchange->peer < EXCHANGE_MAX_RANKS;
        bool needs_peer = exchange->kind <= EXCHANGE_GET && exchange->kind != EXCHANGE_COLLECTIVE;

        if (exchange->kind > EXCHANGE_FILE_WRITE || (needs_peer && !has_peer) ||
            is_outside(events, region, exchange->kind))
            continue;
        if (has_peer)
            events->rank_count = MAX(events->rank_count, exchange->peer + 1);
        event.exchange_kind = (uint8_t)exchange->kind;
        event.peer = has_peer ? exchange->peer : EXCHANGE_NO_PEER;
        event.group = exchange->group;
        event.bytes = exchange->bytes;
        event.tag = exchange->kind == EXCHANGE_COLLECTIVE ? exchange->received_bytes
                                                          : (uint64_t)exchange->tag;
        add(events, event, step);
    }
}

/* All the begins come first, since the sort is quick on what is nearly in order. */
static void add_exchanges(struct otf2_events *events, const struct region *region, uint64_t end)
{
    add_halves(events, region, STEP_EXCHANGE_BEGIN, region->start);
    add_halves(events, region, STEP_EXCHANGE_END, end);
}

static void on_early_exchanges(void *context, const struct region *region)
{
    struct otf2_events *events = context;
    uint64_t *first = vec_last(&events->tracks.items[region->track].undated);

    if (!*first)
        *first = events->spill.count + 1;
    add_exchanges(events, region, UNDATED);
}

static void date_early_exchanges(struct otf2_events *events, const struct region *region,
                                 uint64_t first)
{
    uint32_t location = location_of(events, region->track);

    for (uint64_t i = first; i < events->spill.count; i++) {
        struct otf2_event *event = spill_change(&events->spill, i);

        if (event->location != location)
            continue;
        if (event->time == UNDATED)
            event->time = region->end;
        if (event->label == region->label && event->exchange_kind &&
            is_outside(events, region, event->exchange_kind))
            event->step = STEP_NOTHING;
    }
}

static void on_end(void *context, const struct region *region)
{
    struct otf2_events *events = context;
    struct otf2_event leave = event_at(events, region->track, region->label, region->end);
    struct otf2_track *track = &events->tracks.items[region->track];
    uint64_t undated = track->undated.items[--track->undated.count];
    const struct extras *extras = region->extras;

    if (undated)
        date_early_exchanges(events, region, undated - 1);
    if (extras) {
        add_exchanges(events, region, region->end);
        vec_each (amount, &extras->amounts)
            if (amount->level)
                add_metric(events, leave, STEP_LEVEL, amount->label, (double)amount->level);
        vec_each (amount, &extras->amounts)
            add_attribute(events, leave,
                          (struct argument){events->run->labels.items[amount->label].name,
                                            ARGUMENT_SIGNED, .whole = amount->total});
    }
    add_arguments(events, leave, extras);
    if (!undated && (!extras || !extras->exchanges.count))
        add_number(events, leave, "bytes", region->bytes);
    add_number(events, leave, region->how == REGION_CUT ? "cut" : "left_open",
               region->how != REGION_CLOSED);
    add(events, leave, STEP_LEAVE);
}

static uint32_t free_lane(struct otf2_events *events, const struct slice *slice)
{
    const id_vec *lanes = &vec_at(&events->tracks, slice->track)->lanes;

    vec_each (lane, lanes)
        if (events->locations.items[*lane].busy_until <= slice->start)
            return *lane;
    return add_lane(events, slice->track);
}

static void on_slice(void *context, const struct slice *slice)
{
    struct otf2_events *events = context;
    struct otf2_event event = {slice->start, free_lane(events, slice), .label = slice->label};

    events->locations.items[event.location].busy_until = slice->end;
    add_number(events, event, "flow", slice->flow);
    add_number(events, event, "bytes", slice->bytes);
    add(events, event, STEP_ENTER);
    event.time = slice->end;
    add(events, event, STEP_LEAVE);
}

static void on_mark(void *context, const struct instant *mark)
{
    struct otf2_event event = event_at(context, mark->track, mark->label, mark->time);

    add_arguments(context, event, mark->extras);
    add(context, event, STEP_ENTER);
    add(context, event, STEP_LEAVE);
}

static void on_value(void *context, const struct instant *value)
{
    add_metric(context, event_at(context, value->track, 0, value->time), STEP_LEVEL, value->label,
               value->value);
}

static void on_sample(void *context, const struct sample *sample)
{
    struct otf2_events *events = context;
    struct otf2_event event = event_at(events, sample->track, 0, sample->time);
    bool is_wait = sample->flags & SAMPLE_WAITING;

    if (sample->extras)
        vec_each (amount, &sample->extras->amounts)
            add_metric(events, event, STEP_GROWTH, amount->label, (double)amount->total);
    if (!events->wants_samples)
        return;
    /* A viewer shows a sample's stack from its time on. */
    if (is_wait)
        event.time -= MIN(sample->weight_ns, event.time);
    event.stack = sample->stack;
    add_number(events, event, "weight_ns", sample->weight_ns);
    add(events, event, is_wait ? STEP_WAIT_SAMPLE : STEP_CPU_SAMPLE);
    events->has_samples = true;
}

static void on_overflow(void *context, const struct overflow *overflow)
{
    struct otf2_events *events = context;
    struct otf2_event event = event_at(events, overflow->track, overflow->label, overflow->time);

    if (!events->wants_samples)
        return;
    event.stack = overflow->stack;
    add_number(events, event, "count", overflow->count);
    event.bytes = overflow->count;
    add(events, event, STEP_OVERFLOW);
    events->has_samples = true;
}

static int compare_events(const void *first, const void *second)
{
    const struct otf2_event *a = first, *b = second;

    return a->location != b->location ? COMPARE(a->location, b->location)
                                      : COMPARE(a->time, b->time);
}

static uint32_t count_ranks(const struct run *run)
{
    uint32_t count = 0;

    vec_each (process, &run->processes)
        if (process->rank >= 0 && (uint32_t)process->rank < EXCHANGE_MAX_RANKS)
            count = MAX(count, MAX(process->rank_count, (uint32_t)process->rank + 1));
    vec_each (communicator, &run->communicators)
        vec_each (ranks, &communicator->members) {
            uint32_t last = ranks->first + (ranks->count - 1) * (uint32_t)ranks->step;

            count = MAX(count, MAX(ranks->first, last) + 1);
        }
    return count;
}

void otf2_events_collect(struct otf2_events *events)
{
    static const struct visitor visitor = {
        on_begin, on_end,   on_slice,    on_sample,
        on_mark,  on_value, on_overflow, .early_exchanges = on_early_exchanges};
    struct run *run = events->run;

    events->spill.item_size = sizeof(struct otf2_event);
    events->rank_count = count_ranks(run);
    /* Threads are listed even if they recorded nothing. */
    vec_each (track, &run->tracks)
        if (track->kind == TRACK_THREAD && selection_has_track(events->selection, run, track))
            location_of(events, (uint32_t)(track - run->tracks.items));
    replay(run, events->selection, &visitor, events, "reading the events");
    spill_sort(&events->spill, compare_events);
}

void otf2_events_free(struct otf2_events *events)
{
    vec_each (track, &events->tracks) {
        vec_free(&track->lanes);
        vec_free(&track->undated);
    }
    vec_free(&events->tracks);
    vec_free(&events->locations);
    spill_free(&events->spill);
}
