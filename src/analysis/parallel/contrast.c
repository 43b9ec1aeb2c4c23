#include "analysis/parallel/contrast.h"

#include <math.h>

#include "analysis/team.h"
#include "base/hash.h"

#define LARGEST_TERM 0x1p52

struct contrast_lane {
    size_t next, end; /* of its spans */
    VEC(struct weighted_span) open;
    id_vec regions; /* the labels of the open ones that name work */
    uint32_t calls; /* open ones of communication */
    uint64_t time;  /* up to which regions are charged */
};

/* What is open around folded calls, themselves included. */
struct folded_place {
    uint32_t region;
    bool is_in_call;
};

struct comparer {
    const struct survey *given;
    const weighted_span_vec *spans;
    struct subjects *subjects;
    VEC(struct contrast_lane) lanes;
    VEC(struct folded_place) places;
    struct map links;
    excess_vec excesses;
};

static int compare_spans(const void *left, const void *right)
{
    const struct weighted_span *a = left, *b = right;

    if (a->track != b->track)
        return COMPARE(a->track, b->track);
    if (a->from != b->from)
        return COMPARE(a->from, b->from);
    return a->to != b->to ? COMPARE(a->to, b->to) : COMPARE(a->account, b->account);
}

void weighted_spans_join(weighted_span_vec *spans)
{
    size_t kept = 0;

    vec_sort(spans, compare_spans);
    vec_each (span, spans) {
        if (kept && !compare_spans(span, &spans->items[kept - 1]))
            spans->items[kept - 1].weight += span->weight;
        else
            spans->items[kept++] = *span;
    }
    spans->count = kept;
}

static void charge(struct comparer *comparer, const struct weighted_span *span, uint32_t function,
                   uint32_t region, uint64_t ns, uint64_t samples)
{
    uint64_t key = hash_word(map_pair(function, region)) + span->account;
    uint32_t link = map_get(&comparer->links, key);
    double term =
        fmax(fmin((double)span->weight / WEIGHT_UNIT * (double)ns, LARGEST_TERM), -LARGEST_TERM);

    if (!link) {
        link = 1 + (uint32_t)vec_push(&comparer->excesses,
                                      (struct excess){span->account, function, region, 0, 0, 0});
        map_put(&comparer->links, key, link);
    }

    struct excess *excess = vec_at(&comparer->excesses, link - 1);
    excess->ns = amount_sum(excess->ns, llround(term));
    if (samples)
        excess->variance_us2 += (uint64_t)fmin(term * term / 1e6 / (double)samples, LARGEST_TERM);
}

/* Leaves open the spans that touch the time from `from` to `to`, which must not go back. */
static void open_spans(const struct comparer *comparer, struct contrast_lane *lane, uint64_t from,
                       uint64_t to)
{
    size_t kept = 0;

    for (; lane->next < lane->end && comparer->spans->items[lane->next].from <= to; lane->next++)
        vec_push(&lane->open, comparer->spans->items[lane->next]);
    vec_each (span, &lane->open)
        if (span->to >= from)
            lane->open.items[kept++] = *span;
    lane->open.count = kept;
}

static void charge_regions_until(struct comparer *comparer, struct contrast_lane *lane,
                                 uint64_t time)
{
    if (lane->regions.count) {
        open_spans(comparer, lane, lane->time, time);
        vec_each (span, &lane->open) {
            uint64_t from = MAX(span->from, lane->time), to = MIN(span->to, time);

            if (from < to && (!lane->calls || span->counts_calls))
                charge(comparer, span, 0, *vec_last(&lane->regions), to - from, 0);
        }
    }
    lane->time = MAX(lane->time, time);
}

static bool names_work(const struct comparer *comparer, uint32_t label)
{
    return comparer->given->roles[label] == ROLE_WORK;
}

static void on_begin(void *context, const struct region *region)
{
    struct comparer *comparer = context;
    struct contrast_lane *lane = vec_at(&comparer->lanes, region->track);

    if (!lane->end)
        return;
    charge_regions_until(comparer, lane, region->start);
    lane->calls += role_communicates(comparer->given->roles[region->label]);
    if (names_work(comparer, region->label))
        vec_push(&lane->regions, region->label);
}

static void on_end(void *context, const struct region *region)
{
    struct comparer *comparer = context;
    struct contrast_lane *lane = vec_at(&comparer->lanes, region->track);

    if (!lane->end)
        return;
    charge_regions_until(comparer, lane, region->end);
    lane->calls -= role_communicates(comparer->given->roles[region->label]);
    lane->regions.count -= names_work(comparer, region->label);
}

static void charge_samples(struct comparer *comparer, struct contrast_lane *lane,
                           const struct sample *samples, uint64_t count, bool is_in_call)
{
    uint32_t function = subject_of_stack(comparer->subjects, samples->stack);

    open_spans(comparer, lane, samples->time, samples->time);
    vec_each (span, &lane->open)
        if (function && span->from < samples->time && (!is_in_call || span->counts_calls))
            charge(comparer, span, function, 0, samples->weight_ns, count);
}

static void on_sample(void *context, const struct sample *sample)
{
    struct comparer *comparer = context;
    struct contrast_lane *lane = vec_at(&comparer->lanes, sample->track);
    struct sample placed = *sample;

    if (!lane->end)
        return;
    /* A wait is dated by its end, which may be the very end of the span. */
    if (sample->flags & SAMPLE_WAITING)
        placed.time = MAX(sample->time - MIN(sample->weight_ns / 2, sample->time), lane->time);
    charge_regions_until(comparer, lane, placed.time);
    charge_samples(comparer, lane, &placed, 1, lane->calls > 0);
}

static void on_folded_calls(void *context, const struct folded_calls *calls)
{
    struct comparer *comparer = context;
    struct contrast_lane *lane = vec_at(&comparer->lanes, calls->track);
    struct folded_place place = *vec_at(&comparer->places, calls->parent);

    place.is_in_call |= role_communicates(comparer->given->roles[calls->label]);
    place.region = names_work(comparer, calls->label) ? calls->label : place.region;
    *vec_at(&comparer->places, calls->id) = place;
    open_spans(comparer, lane, 0, 0);
    vec_each (span, &lane->open)
        if (place.region && !place.is_in_call)
            charge(comparer, span, 0, place.region, (uint64_t)calls->self.sum, 0);
}

static void on_folded_samples(void *context, const struct folded_samples *samples)
{
    struct comparer *comparer = context;

    if (!samples->label)
        charge_samples(comparer, vec_at(&comparer->lanes, samples->track),
                       &(struct sample){.stack = samples->stack,
                                        .time = samples->last_time,
                                        .weight_ns = (uint64_t)samples->weights.sum},
                       samples->weights.count,
                       vec_at(&comparer->places, samples->parent)->is_in_call);
}

static void add_excesses(void *total, const void *more)
{
    struct excess *excess = total;
    const struct excess *other = more;

    excess->ns = amount_sum(excess->ns, other->ns);
    excess->variance_us2 += other->variance_us2;
}

excess_vec contrast(const struct survey *given, const weighted_span_vec *spans,
                    struct subjects *subjects)
{
    static const struct visitor visitor = {.begin = on_begin,
                                           .end = on_end,
                                           .sample = on_sample,
                                           .folded_calls = on_folded_calls,
                                           .folded_samples = on_folded_samples};
    struct comparer comparer = {.given = given, .spans = spans, .subjects = subjects};

    for (size_t i = 0; i < spans->count; i++) {
        struct contrast_lane *lane = vec_at(&comparer.lanes, spans->items[i].track);

        lane->next = lane->end ? lane->next : i;
        lane->end = i + 1;
    }
    replay(given->run, given->selection, &visitor, &comparer, "finding what made them late");
    team_combine(&comparer.excesses, offsetof(struct excess, ns), add_excesses);
    vec_each (lane, &comparer.lanes) {
        vec_free(&lane->open);
        vec_free(&lane->regions);
    }
    vec_free(&comparer.lanes);
    vec_free(&comparer.places);
    map_free(&comparer.links);
    return comparer.excesses;
}
