#include "analysis/replay.h"

#include "analysis/replay_folded.h"
#include "analysis/team.h"
#include "base/progress.h"
#include "format/exchange_codec.h"
#include "format/spans.h"

#define MAX_OPEN_REGIONS (1U << 21)
#define MAX_EXTRAS 4096
#define HELD_EXCHANGES 4096 /* for a track */
/* A GPU's work is reported in batches, by launching thread. This many slices span several batches.
 */
#define HELD_SLICES ((size_t)1 << 17)

struct lane {
    VEC(struct region) open;
    size_t announced;
    size_t passed_over; /* the regions around the open ones that are not selected */
    uint64_t last_time; /* samples aside: a begin may go back past them */
    uint64_t sample_time;
    bool has_extras;
    struct extras extras;           /* for the track's next event */
    VEC(struct exchange) exchanges; /* of the open regions, the innermost's last */
    id_vec exchange_depths;         /* how many regions were open at each */
};

struct player {
    struct run *run;
    struct part *part;
    const struct selection *selection;
    const struct visitor *visitor;
    void *context;
    VEC(struct lane) lanes;
    struct lane *lane; /* NULL while the track is not selected */
    uint32_t track;
    uint32_t *open_by_label;  /* on the present track */
    VEC(struct slice) slices; /* held back, to be put in order */
    int64_t events_unusable;
    struct region_paths *paths;    /* may be NULL */
    VEC(struct span_codec) codecs; /* by counter set */
    struct sieve sieve;
};

/* Whether the track is in none of the regions that were asked for. */
static inline bool is_outside(const struct player *player)
{
    return unlikely(player->sieve.labels) && !player->lane->open.count;
}

static inline bool is_in_window(const struct player *player, uint64_t time)
{
    return time >= player->selection->from && time <= player->selection->to;
}

/* A region that began before the window is announced once it is known to reach into it. */
static inline __attribute__((always_inline)) void announce(struct player *player, struct lane *lane)
{
    for (; lane->announced < lane->open.count; lane->announced++) {
        struct region *region = &lane->open.items[lane->announced];

        if (region->start > player->selection->to)
            break;
        if (unlikely(region->start < player->selection->from)) {
            region->start = player->selection->from;
            region->is_clipped = true;
            region->extras = NULL;
        }
        if (player->visitor->begin)
            player->visitor->begin(player->context, region);
    }
}

/* They last until the track's next amount or argument. */
static inline struct extras *take_extras(struct lane *lane)
{
    if (likely(!lane->has_extras))
        return NULL;
    lane->has_extras = false;
    return &lane->extras;
}

static inline uint32_t open_path(const struct lane *lane)
{
    return lane->open.count ? vec_last(&lane->open)->path : 0;
}

static struct argument argument_of(const struct player *player, const uint64_t *fields)
{
    const struct label *labels = player->run->labels.items;
    const id_vec *ids = &player->part->labels;
    struct argument argument = {labels[part_lookup(ids, fields[ARGUMENT_LABEL])].name,
                                (enum argument_type)fields[ARGUMENT_TYPE],
                                .bits = fields[ARGUMENT_VALUE]};

    if (argument.type == ARGUMENT_SIGNED)
        argument.whole = signed_of_field(fields[ARGUMENT_VALUE]);
    else if (argument.type == ARGUMENT_REAL)
        argument.real = value_of_field(fields[ARGUMENT_VALUE]);
    else if (argument.type == ARGUMENT_TEXT)
        argument.text = labels[part_lookup(ids, fields[ARGUMENT_VALUE])].name;
    return argument;
}

static void hold_extra(struct player *player, const struct event *event)
{
    struct lane *lane = player->lane;
    struct extras *extras = &lane->extras;
    const uint64_t *fields = event->fields;

    if (!lane->has_extras)
        extras->amounts.count = extras->arguments.count = 0;
    lane->has_extras = true;
    if (extras->amounts.count + extras->arguments.count >= MAX_EXTRAS)
        return;
    if (event->kind == EVENT_AMOUNT)
        vec_push(&extras->amounts, part_amount(player->part, fields));
    else if (fields[ARGUMENT_TYPE] <= ARGUMENT_TEXT)
        vec_push(&extras->arguments, argument_of(player, fields));
}

/* Takes those of the innermost region off the lane. They last until its next exchange. */
static void take_exchanges(struct lane *lane, struct extras *extras)
{
    size_t first = lane->exchanges.count;

    while (first && lane->exchange_depths.items[first - 1] == lane->open.count)
        first--;
    extras->exchanges.items = lane->exchanges.items + first;
    extras->exchanges.count = lane->exchanges.count - first;
    lane->exchanges.count = lane->exchange_depths.count = first;
}

static void hold_exchange(struct player *player, const struct exchange *exchange)
{
    struct lane *lane = player->lane;
    struct extras early = {0};

    if (!lane->open.count)
        return;

    struct region *region = vec_last(&lane->open);
    region->bytes += exchange->bytes + exchange->received_bytes;
    vec_push(&lane->exchanges, *exchange);
    vec_push(&lane->exchange_depths, (uint32_t)lane->open.count);
    if (likely(lane->exchanges.count < HELD_EXCHANGES))
        return;
    take_exchanges(lane, &early);
    if (lane->last_time >= player->selection->from)
        announce(player, lane);
    region->extras = &early;
    if (lane->announced == lane->open.count && player->visitor->early_exchanges)
        player->visitor->early_exchanges(player->context, region);
    region->extras = NULL;
}

static inline __attribute__((always_inline)) void
begin_region(struct player *player, uint32_t label, uint64_t flow, uint64_t bytes, uint32_t stack)
{
    struct lane *lane = player->lane;

    if (is_outside(player) && !sieve_has_label(&player->sieve, label)) {
        lane->passed_over++;
        lane->has_extras = false;
        return;
    }

    bool is_recursive = player->open_by_label[label]++ > 0;
    uint32_t path =
        player->paths ? region_paths_enter(player->paths, open_path(lane), label, is_recursive) : 0;

    vec_reserve(&lane->open, lane->open.count + 1);
    lane->open.items[lane->open.count++] = (struct region){player->track,
                                                           label,
                                                           lane->last_time,
                                                           flow,
                                                           .is_recursive = is_recursive,
                                                           .path = path,
                                                           .stack = stack,
                                                           .bytes = bytes,
                                                           .extras = take_extras(lane)};
    if (lane->last_time >= player->selection->from)
        announce(player, lane);
}

static inline __attribute__((always_inline)) void end_region(struct player *player,
                                                             enum region_end how)
{
    struct lane *lane = player->lane;
    struct extras *extras = take_extras(lane), with_exchanges;

    if (unlikely(!lane->open.count)) {
        if (lane->passed_over)
            lane->passed_over--;
        else
            player->events_unusable++;
        return;
    }
    if (unlikely(lane->announced < lane->open.count) && lane->last_time >= player->selection->from)
        announce(player, lane);

    if (lane->exchanges.count && *vec_last(&lane->exchange_depths) == lane->open.count) {
        with_exchanges = extras ? *extras : (struct extras){0};
        extras = &with_exchanges;
        take_exchanges(lane, extras);
    }

    struct region *region = &lane->open.items[--lane->open.count];
    player->open_by_label[region->label]--;
    if (lane->announced <= lane->open.count)
        return;
    lane->announced--;
    region->end = MIN(lane->last_time, player->selection->to);
    region->how = how;
    region->extras = extras;
    if (unlikely(extras) && (region->is_clipped || region->end < lane->last_time))
        extras->amounts.count = 0;
    if (lane->open.count)
        region[-1].nested_ns += region->end - region->start;
    if (player->visitor->end)
        player->visitor->end(player->context, region);
}

static void leave_track(struct player *player)
{
    if (!player->lane)
        return;
    vec_each (region, &player->lane->open)
        player->open_by_label[region->label]--;
    /* Its thread may have ended, and a run can have a million such. */
    if (!player->lane->open.count)
        vec_free(&player->lane->open);
    player->lane = NULL;
}

static void enter_track(struct player *player, uint32_t track)
{
    const struct run *run = player->run;

    leave_track(player);
    if (!selection_has_track(player->selection, run, &run->tracks.items[track]))
        return;
    player->track = track;
    player->lane = vec_at(&player->lanes, track);
    vec_each (region, &player->lane->open)
        player->open_by_label[region->label]++;
}

/* Ends every open region at its track's last event, or at `time` if that is later. */
static size_t cut_all(struct player *player, uint64_t time)
{
    size_t count = 0;

    vec_each (link, &player->part->tracks) {
        uint32_t track = *link - 1;

        if (!*link || track >= player->lanes.count)
            continue;
        /* The event that they belong to is lost. */
        player->lanes.items[track].has_extras = false;
        count += player->lanes.items[track].passed_over;
        player->lanes.items[track].passed_over = 0;
        if (!player->lanes.items[track].open.count)
            continue;
        enter_track(player, track);
        player->lane->last_time =
            MAX(player->lane->last_time, MAX(player->lane->sample_time, time));
        for (; player->lane->open.count; count++)
            end_region(player, REGION_CUT);
    }
    leave_track(player);
    return count;
}

static uint64_t flow_of(const struct player *player, uint64_t flow)
{
    /* A recording's flow ids are unique only within a process. */
    return flow ? flow ^ (uint64_t)(player->run->tracks.items[player->track].process + 1) << 40 : 0;
}

static int compare_slices(const void *a, const void *b)
{
    return COMPARE(((const struct slice *)a)->start, ((const struct slice *)b)->start);
}

static void release_slices(struct player *player, size_t count)
{
    if (!count || !player->visitor->slice)
        return;
    vec_sort(&player->slices, compare_slices);
    for (size_t i = 0; i < count; i++)
        player->visitor->slice(player->context, &player->slices.items[i]);
    player->slices.count -= count;
    memmove(player->slices.items, player->slices.items + count,
            player->slices.count * sizeof(struct slice));
}

static void play_slice(struct player *player, const struct event *event, uint64_t time)
{
    uint64_t end = part_time(player->part, event->tick + event->fields[SLICE_DURATION]);
    const struct selection *selection = player->selection;
    struct slice slice = {player->track,
                          part_lookup(&player->part->labels, event->fields[SLICE_LABEL]),
                          MAX(time, selection->from),
                          MIN(end, selection->to),
                          flow_of(player, event->fields[SLICE_FLOW]),
                          event->fields[SLICE_BYTES],
                          event->fields[SLICE_ADDRESS],
                          part_lookup(&player->part->shapes, event->fields[SLICE_SHAPE]),
                          part_lookup(&player->part->origins, event->fields[SLICE_ORIGIN])};

    if (player->visitor->slice && slice.start <= slice.end &&
        sieve_has_origin(&player->sieve, slice.origin))
        vec_push(&player->slices, slice);
    if (player->slices.count == 2 * HELD_SLICES)
        release_slices(player, HELD_SLICES);
}

/* A CPU sample stands at its time. A wait ends there, and is clipped like a region. */
static void play_sample(struct player *player, const uint64_t *fields, uint64_t time)
{
    const struct selection *window = player->selection;
    struct sample sample = {player->track,
                            part_lookup(&player->part->stacks, fields[SAMPLE_STACK]),
                            (uint32_t)fields[SAMPLE_FLAGS],
                            time,
                            fields[SAMPLE_WEIGHT_NS],
                            take_extras(player->lane),
                            open_path(player->lane)};
    uint64_t start = sample.flags & SAMPLE_WAITING ? time - MIN(sample.weight_ns, time) : time;

    if (!player->visitor->sample || time < window->from || start > window->to || is_outside(player))
        return;

    uint64_t from = window->from;
    if (unlikely(player->sieve.labels))
        from = MAX(from, MIN(player->lane->open.items[0].start, time));
    if (from > window->to)
        return;
    sample.time = MIN(time, window->to);
    sample.weight_ns -= time - sample.time + MAX(start, from) - start;
    player->visitor->sample(player->context, &sample);
}

static void play_overflow(struct player *player, const uint64_t *fields, uint64_t time)
{
    const struct part *part = player->part;
    struct overflow overflow = {player->track,
                                part_lookup(&part->stacks, fields[OVERFLOW_STACK]),
                                (uint32_t)fields[OVERFLOW_FLAGS],
                                part_lookup(&part->labels, fields[OVERFLOW_LABEL]),
                                time,
                                fields[OVERFLOW_COUNT]};

    if (player->visitor->overflow && is_in_window(player, time) && !is_outside(player))
        player->visitor->overflow(player->context, &overflow);
}

static void play_counts(struct player *player, const struct event *event)
{
    uint32_t link = player->run->tracks.items[player->track].counter_set;
    struct counted_span span;

    if (!link || !player->visitor->counted)
        return;

    struct span_codec *codec = vec_at(&player->codecs, link - 1);
    if (!codec->first_slots.count)
        span_codec_init(codec, &player->run->counter_sets.items[link - 1].set);
    if (!span_read(codec, event, &span))
        return;

    /* Counting starts before the program, and so before the run's time does. */
    bool is_too_early = !part_time(player->part, span.end);
    span.start = part_time(player->part, span.start);
    span.end = MAX(part_time(player->part, span.end), span.start);
    span.flow = flow_of(player, span.flow);
    span.kernel = part_lookup(&player->part->labels, span.kernel);
    if (!is_too_early && span.end >= player->selection->from && span.start <= player->selection->to)
        player->visitor->counted(player->context, link - 1, &span);
}

static void play_point(struct player *player, const struct event *event, uint64_t time)
{
    const struct visitor *visitor = player->visitor;
    const uint64_t *fields = event->fields;
    struct instant instant = {player->track, part_lookup(&player->part->labels, fields[MARK_LABEL]),
                              time, value_of_field(fields[VALUE_BITS]),
                              event->kind == EVENT_MARK ? take_extras(player->lane) : NULL};

    if (!is_in_window(player, time) || is_outside(player))
        return;
    if (player->run->labels.items[instant.label].category == CATEGORY_COVERAGE) {
        if (event->kind == EVENT_MARK && visitor->passes)
            visitor->passes(player->context, instant.label, 1);
        return;
    }
    /* Keeps a mark after the begins that come before it. */
    announce(player, player->lane);
    if (event->kind == EVENT_MARK && visitor->mark)
        visitor->mark(player->context, &instant);
    else if (event->kind == EVENT_VALUE && visitor->value)
        visitor->value(player->context, &instant);
}

static void mark_repeat(struct player *player, const struct repeat *repeat)
{
    struct argument arguments[] = {
        {"calls", ARGUMENT_UNSIGNED, .bits = repeat->durations.count},
        {"ns_in_calls", ARGUMENT_SIGNED, .whole = repeat->durations.sum},
        {"ns_since_first", ARGUMENT_UNSIGNED, .bits = repeat->end - repeat->start}};
    struct extras extras = {.arguments = {arguments, ARRAY_SIZE(arguments), 0}};

    player->visitor->mark(player->context,
                          &(struct instant){repeat->track, repeat->label, repeat->end, 0, &extras});
}

static void play_repeat(struct player *player, const struct event *event)
{
    const struct part *part = player->part;
    const uint64_t *fields = event->fields;
    struct lane *lane = player->lane;
    uint64_t start = part_time(part, event->tick - fields[REPEAT_SPAN]);
    struct repeat repeat = {player->track,
                            part_lookup(&part->labels, fields[REPEAT_LABEL]),
                            part_lookup(&part->stacks, fields[REPEAT_STACK]),
                            .start = MIN(MAX(start, player->selection->from), lane->last_time),
                            .end = lane->last_time,
                            .durations = replay_durations(part, repeat_durations(fields))};

    if (!repeat.durations.count || !is_in_window(player, repeat.end) ||
        (is_outside(player) && !sieve_has_label(&player->sieve, repeat.label)))
        return;
    announce(player, lane);
    repeat.is_recursive = player->open_by_label[repeat.label] > 0;
    if (player->paths)
        repeat.path =
            region_paths_enter(player->paths, open_path(lane), repeat.label, repeat.is_recursive);
    if (lane->open.count) {
        struct region *around = vec_last(&lane->open);

        /* The first of the calls may have come before it. */
        around->nested_ns =
            MIN(around->nested_ns + (uint64_t)repeat.durations.sum, repeat.end - around->start);
    }
    if (player->visitor->repeat)
        player->visitor->repeat(player->context, &repeat);
    else if (player->visitor->mark)
        mark_repeat(player, &repeat);
}

/* Nearly all events are plain begins and ends. This takes a run of them, with less to decode. */
static void play_plain_regions(struct player *player, struct cursor *events, uint64_t *last_tick)
{
    const struct part *part = player->part;
    struct lane *lane = player->lane;
    struct cursor rest = *events;
    uint64_t tick = *last_tick;

    while (cursor_left(&rest) && (*rest.at == EVENT_END || *rest.at == (1 << 4 | EVENT_BEGIN))) {
        bool is_end = *rest.at++ == EVENT_END;

        tick += (uint64_t)signed_of_field(cursor_varint(&rest));

        uint64_t label = is_end ? 0 : cursor_varint(&rest), time = part_time(part, tick);
        if (unlikely(rest.failed))
            break;
        lane->last_time = MAX(lane->last_time, time);
        if (is_end)
            end_region(player, REGION_CLOSED);
        else if (likely(lane->open.count < MAX_OPEN_REGIONS))
            begin_region(player, part_lookup(&part->labels, label), 0, 0, 0);
    }
    *events = rest;
    *last_tick = tick;
}

static void play_block(struct player *player, struct cursor payload)
{
    struct part *part = player->part;
    struct event event = {0};
    struct exchange_slots slots = {0};

    leave_track(player);
    while (reader_next_event(&payload, &event)) {
        struct lane *lane = player->lane;

        if (unlikely(event.kind == EVENT_TRACK)) {
            enter_track(player, run_track_of(player->run, part, event.fields[SWITCH_TRACK]));
            continue;
        }

        /* The tracks of a block share the slots. */
        const struct exchange *exchange =
            event.kind == EVENT_EXCHANGE ? exchange_decode(&slots, event.fields) : NULL;
        if (unlikely(!lane))
            continue;

        uint64_t time = part_time(part, event.tick);
        if (event_is_of_sample(event.kind))
            lane->sample_time = MAX(lane->sample_time, time);
        else if (likely(event.kind != EVENT_SLICE))
            lane->last_time = MAX(lane->last_time, time);
        if (event.kind == EVENT_END)
            end_region(player, (enum region_end)MIN(event.fields[END_HOW], REGION_CUT));
        else if (event.kind == EVENT_BEGIN && lane->open.count < MAX_OPEN_REGIONS)
            begin_region(player, part_lookup(&part->labels, event.fields[BEGIN_LABEL]),
                         flow_of(player, event.fields[BEGIN_FLOW]), event.fields[BEGIN_BYTES],
                         part_lookup(&part->stacks, event.fields[BEGIN_STACK]));
        else if (exchange)
            hold_exchange(player, exchange);
        else if (event.kind == EVENT_REPEAT)
            play_repeat(player, &event);
        else if (event.kind == EVENT_SLICE)
            play_slice(player, &event, time);
        else if (event.kind == EVENT_SAMPLE)
            play_sample(player, event.fields, time);
        else if (event.kind == EVENT_AMOUNT || event.kind == EVENT_ARGUMENT)
            hold_extra(player, &event);
        else if (event.kind == EVENT_OVERFLOW)
            play_overflow(player, event.fields, time);
        else if (event.kind == EVENT_COUNTS || event.kind == EVENT_SPAN)
            play_counts(player, &event);
        else if (event.kind == EVENT_MARK || event.kind == EVENT_VALUE)
            play_point(player, &event, time);
        play_plain_regions(player, &payload, &event.tick);
    }
}

static void play_part(struct player *player, uint64_t bytes_before, uint64_t bytes_in_all)
{
    struct part *part = player->part;
    struct reader *reader = &part->reader;
    uint64_t missing = 0;
    struct cursor payload;

    player->events_unusable = 0;
    reader_rewind(reader);
    while (reader_next_block(reader, BLOCK_EVENTS, &payload)) {
        /* Any open region may have ended in the gap. The ends that we supply are not lost. */
        if (reader->events_missing > missing)
            player->events_unusable -= (int64_t)cut_all(player, 0);
        missing = reader->events_missing;
        if (part->ns_per_tick > 0)
            play_block(player, payload);
        progress_update(bytes_before + (uint64_t)reader->offset, bytes_in_all);
    }

    release_slices(player, player->slices.count);

    uint64_t total = MAX(part->totals.fields[TOTALS_EVENTS], reader->next_event);
    uint64_t lost =
        part->ns_per_tick > 0 ? reader->events_missing + total - reader->next_event : total;
    /* If the file just stops, what was open was still open when the recorder last wrote. */
    if (lost > missing)
        player->events_unusable -= (int64_t)cut_all(player, 0);
    else
        cut_all(player, reader->blocks_missing
                            ? 0
                            : part_time(part, part->last_anchor.fields[ANCHOR_TICK]));
    part->events_missing =
        (uint64_t)MAX((int64_t)MIN(lost, 1ULL << 62) + player->events_unusable, 0);
}

void replay_with_paths(struct run *run, const struct selection *selection,
                       const struct visitor *visitor, void *context, struct region_paths *paths,
                       const char *activity)
{
    struct player player = {run,
                            NULL,
                            selection,
                            visitor,
                            context,
                            .open_by_label = must_calloc(run->labels.count, sizeof(uint32_t)),
                            .paths = paths,
                            .sieve = sieve_of(selection, run)};
    uint64_t bytes_before = 0, bytes_in_all = 0;
    uint32_t last_folded_id = 0;

    vec_each (part, &run->parts)
        if (team_has_part((uint32_t)(part - run->parts.items)))
            bytes_in_all += (uint64_t)part->reader.size;
    progress_begin(activity);
    vec_each (part, &run->parts) {
        if (!team_has_part((uint32_t)(part - run->parts.items)))
            continue;
        player.part = part;
        if (part->is_folded)
            replay_folded(run, part, selection, &player.sieve, visitor, context, &last_folded_id);
        else
            play_part(&player, bytes_before, bytes_in_all);
        bytes_before += (uint64_t)part->reader.size;
    }
    progress_end();
    vec_each (lane, &player.lanes) {
        vec_free(&lane->open);
        vec_free(&lane->extras.amounts);
        vec_free(&lane->extras.arguments);
        vec_free(&lane->exchanges);
        vec_free(&lane->exchange_depths);
    }
    vec_each (codec, &player.codecs)
        span_codec_free(codec);
    vec_free(&player.codecs);
    vec_free(&player.lanes);
    vec_free(&player.slices);
    sieve_free(&player.sieve);
    free(player.open_by_label);
}

void replay(struct run *run, const struct selection *selection, const struct visitor *visitor,
            void *context, const char *activity)
{
    replay_with_paths(run, selection, visitor, context, NULL, activity);
}
