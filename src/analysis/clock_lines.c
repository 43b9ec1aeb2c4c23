/*
 * Each clock is fitted to those placed before it, from the first outwards. Where circles of
 * messages then disagree, offsets are pushed along them, and clocks are fitted again to all their
 * neighbours.
 */
#include "analysis/clock_lines.h"

#include <math.h>
#include <string.h>

/* A clock stays this far from the edge of what is possible, if there is room. */
#define MARGIN_NS 20e3
/* Times are rounded to whole ns, twice. */
#define ROUNDING_NS 4.0
#define BISECTIONS 44
/* How many passages one step of mending may visit, so that time stays linear. */
#define MENDING_WORK 4000000
#define MENDING_STEPS 16

/* At the clock's own `time`, what is added to it must be at least, or at most, `shift`. */
struct limit {
    double time, shift;
};

typedef VEC(struct limit) limit_vec;

struct fitting {
    struct clock_line *lines;
    uint32_t count;
    const passage_vec *passages;
    id_vec *touching; /* passages, by clock */
    uint32_t *roots;  /* plus one, once placed: the clock that stands still in its group */
    id_vec order;
    limit_vec floors, ceilings;
};

static double time_on(const struct clock_line *line, int64_t time)
{
    return line->offset + (1 + line->drift) * (double)time;
}

static double duration_of(const struct fitting *fitting, const struct passage *passage)
{
    return time_on(&fitting->lines[passage->to], passage->received) -
           time_on(&fitting->lines[passage->from], passage->sent);
}

static double shortest_duration(const struct fitting *fitting)
{
    double shortest = INFINITY;

    vec_each (passage, fitting->passages)
        shortest = fmin(shortest, duration_of(fitting, passage));
    return shortest;
}

static void find_limits(struct fitting *fitting, uint32_t clock)
{
    fitting->floors.count = fitting->ceilings.count = 0;
    vec_each (index, &fitting->touching[clock]) {
        const struct passage *passage = &fitting->passages->items[*index];
        bool is_ours = passage->from == clock;
        uint32_t other = is_ours ? passage->to : passage->from;
        double own = (double)(is_ours ? passage->sent : passage->received);
        double theirs =
            time_on(&fitting->lines[other], is_ours ? passage->received : passage->sent);
        limit_vec *limits = is_ours ? &fitting->ceilings : &fitting->floors;

        if (fitting->roots[other])
            vec_push(limits, (struct limit){own, theirs - own});
    }
}

/* The limit that binds the offset at this drift. The sign is 1 for floors and -1 for ceilings. */
static struct limit tightest(const limit_vec *limits, double sign, double drift)
{
    struct limit best = {0, -sign * INFINITY};

    vec_each (limit, limits) {
        double offset = limit->shift - drift * limit->time;

        if (sign * offset > sign * best.shift)
            best = (struct limit){limit->time, offset};
    }
    return best;
}

/* Whether more drift (above 0) or less leaves more room for the offset; 0 if there is enough. */
static double pull_to_room(const struct fitting *fitting, double drift, double enough)
{
    struct limit low = tightest(&fitting->floors, 1, drift);
    struct limit high = tightest(&fitting->ceilings, -1, drift);

    return high.shift - low.shift >= enough ? 0 : low.time - high.time;
}

static double drift_with_room(const struct fitting *fitting, double drift)
{
    double pull = pull_to_room(fitting, drift, 2 * MARGIN_NS);
    double far = copysign(CLOCK_MOST_DRIFT, pull);

    for (int i = 0; pull != 0 && i < BISECTIONS; i++) {
        double middle = (drift + far) / 2;

        *(pull * pull_to_room(fitting, middle, 2 * MARGIN_NS) > 0 ? &drift : &far) = middle;
    }
    return drift;
}

/* With messages in one direction only, the quickest are taken to have been equally quick. */
static double drift_along(const limit_vec *limits, double sign)
{
    double first = INFINITY, last = -INFINITY, least = -CLOCK_MOST_DRIFT, most = CLOCK_MOST_DRIFT;

    vec_each (limit, limits) {
        first = fmin(first, limit->time);
        last = fmax(last, limit->time);
    }
    for (int i = 0; first < last && i < BISECTIONS; i++) {
        double middle = (least + most) / 2;

        *(sign * (tightest(limits, sign, middle).time - (first + last) / 2) > 0 ? &least : &most) =
            middle;
    }
    return (least + most) / 2;
}

enum boldness { DRIFT_IF_NEEDED, DRIFT_ALONG_MESSAGES, DRIFT_FOR_ROOM };

static void fit_clock(struct fitting *fitting, uint32_t clock, enum boldness boldness)
{
    struct clock_line *line = &fitting->lines[clock];

    find_limits(fitting, clock);
    if (boldness == DRIFT_ALONG_MESSAGES && !fitting->floors.count)
        line->drift = drift_along(&fitting->ceilings, -1);
    else if (boldness == DRIFT_ALONG_MESSAGES && !fitting->ceilings.count)
        line->drift = drift_along(&fitting->floors, 1);
    else if (boldness != DRIFT_IF_NEEDED ||
             pull_to_room(fitting, line->drift, 2 * ROUNDING_NS) != 0)
        line->drift = drift_with_room(fitting, line->drift);

    double low = tightest(&fitting->floors, 1, line->drift).shift;
    double high = tightest(&fitting->ceilings, -1, line->drift).shift;
    double margin = fmin((high - low) / 2, MARGIN_NS);

    line->offset = fmin(fmax(line->offset, low + margin), high - margin);
}

static void place_group(struct fitting *fitting, uint32_t root, enum boldness boldness)
{
    if (fitting->roots[root])
        return;
    fitting->roots[root] = root + 1;
    for (size_t next = vec_push(&fitting->order, root); next < fitting->order.count; next++) {
        uint32_t clock = fitting->order.items[next];

        vec_each (index, &fitting->touching[clock]) {
            const struct passage *passage = &fitting->passages->items[*index];
            uint32_t other = passage->from == clock ? passage->to : passage->from;

            if (fitting->roots[other])
                continue;
            fit_clock(fitting, other, boldness);
            fitting->roots[other] = root + 1;
            vec_push(&fitting->order, other);
        }
    }
}

static struct clock_line *copy_lines(const struct fitting *fitting)
{
    size_t size = fitting->count * sizeof(*fitting->lines);

    return memcpy(must_calloc(size, 1), fitting->lines, size);
}

static void restore_lines(struct fitting *fitting, const struct clock_line *copy)
{
    memcpy(fitting->lines, copy, fitting->count * sizeof(*copy));
}

/* Bellman and Ford's method: it succeeds if any offsets can, at these drifts. Else none changes. */
static bool push_offsets(struct fitting *fitting)
{
    const passage_vec *passages = fitting->passages;
    size_t passes = MIN(fitting->count + 1, 16 + MENDING_WORK * 4UL / passages->count);
    struct clock_line *before = copy_lines(fitting);
    bool has_moved = true;

    for (size_t pass = 0; has_moved && pass < passes; pass++) {
        has_moved = false;
        for (size_t i = 0; i < passages->count; i++) {
            const struct passage *passage =
                &passages->items[pass % 2 ? passages->count - 1 - i : i];
            double lack = ROUNDING_NS - duration_of(fitting, passage);

            if (lack > 0) {
                fitting->lines[passage->to].offset += lack + 1;
                has_moved = true;
            }
        }
    }
    /* Backwards, so that a root moves back after the rest of its group. */
    for (size_t i = fitting->order.count; i--;) {
        uint32_t clock = fitting->order.items[i], root = fitting->roots[clock] - 1;

        fitting->lines[clock].offset -= fitting->lines[root].offset - before[root].offset;
    }
    if (has_moved)
        restore_lines(fitting, before);
    free(before);
    return !has_moved;
}

static bool settle(struct fitting *fitting)
{
    return shortest_duration(fitting) >= ROUNDING_NS || push_offsets(fitting);
}

static bool place_all(struct fitting *fitting, uint32_t first, enum boldness boldness)
{
    memset(fitting->roots, 0, fitting->count * sizeof(*fitting->roots));
    fitting->order.count = 0;
    place_group(fitting, first, boldness);
    for (uint32_t clock = 0; clock < fitting->count; clock++)
        place_group(fitting, clock, boldness);
    return settle(fitting);
}

static void mend(struct fitting *fitting)
{
    size_t sweeps = MIN(1 + MENDING_WORK / BISECTIONS / fitting->passages->count, 64U);

    for (int step = 0; step < MENDING_STEPS; step++) {
        double before = shortest_duration(fitting);

        for (size_t sweep = 0; sweep < sweeps; sweep++)
            vec_each (clock, &fitting->order)
                if (fitting->roots[*clock] != *clock + 1)
                    fit_clock(fitting, *clock, DRIFT_FOR_ROOM);
        if (settle(fitting) || shortest_duration(fitting) - before < 1)
            return;
    }
}

/* At most how much further `from` is off than `to`, at the run's start and at its end. */
struct lead {
    uint32_t from, to;
    double most[2];
};

typedef VEC(struct lead) lead_vec;

static bool is_of_pair(const passage_vec *passages, size_t index, uint32_t from, uint32_t to)
{
    return index < passages->count && passages->items[index].from == from &&
           passages->items[index].to == to;
}

static double sent_at(const struct fitting *fitting, const struct passage *passage)
{
    return time_on(&fitting->lines[passage->from], passage->sent);
}

/*
 * No passage took less than no time, which bounds the lead at that moment. Passages there and back
 * bound how fast it can change. `back` is the index of the first of those, plus one.
 */
static struct lead lead_of(const struct fitting *fitting, size_t first, size_t back,
                           const double ends[2], double allowance)
{
    const passage_vec *all = fitting->passages;
    uint32_t from = all->items[first].from, to = all->items[first].to;
    struct lead lead = {from, to, {INFINITY, INFINITY}};
    double fastest_rise = 4 * CLOCK_MOST_DRIFT, fastest_fall = fastest_rise;

    for (size_t i = first; back && is_of_pair(all, i, from, to); i++) {
        for (size_t j = back - 1; is_of_pair(all, j, to, from); j++) {
            double room = duration_of(fitting, &all->items[i]) +
                          duration_of(fitting, &all->items[j]) + 2 * allowance;
            double later = sent_at(fitting, &all->items[i]) - sent_at(fitting, &all->items[j]);
            double *rate = later > 0 ? &fastest_rise : &fastest_fall;

            *rate = fmin(*rate, room / fabs(later));
        }
    }
    for (size_t i = first; is_of_pair(all, i, from, to); i++) {
        for (size_t end = 0; end < 2; end++) {
            double later = ends[end] - sent_at(fitting, &all->items[i]);

            lead.most[end] =
                fmin(lead.most[end], duration_of(fitting, &all->items[i]) + allowance +
                                         fmax(later * fastest_rise, -later * fastest_fall));
        }
    }
    return lead;
}

static lead_vec find_leads(const struct fitting *fitting, double allowance)
{
    const passage_vec *all = fitting->passages;
    double ends[2] = {INFINITY, -INFINITY};
    struct map firsts = {0};
    lead_vec leads = {0};

    for (size_t i = all->count; i--;) {
        const struct clock_line *pair[] = {&fitting->lines[all->items[i].from],
                                           &fitting->lines[all->items[i].to]};

        map_put(&firsts, map_pair(all->items[i].from, all->items[i].to), (uint32_t)i + 1);
        for (size_t side = 0; side < 2; side++) {
            ends[0] = fmin(ends[0], pair[side]->offset);
            ends[1] = fmax(ends[1], time_on(pair[side], (int64_t)pair[side]->length));
        }
    }
    for (size_t i = 0; i < all->count; i++) {
        const struct passage *passage = &all->items[i];
        uint32_t back = map_get(&firsts, map_pair(passage->to, passage->from));

        if (!i || !is_of_pair(all, i - 1, passage->from, passage->to))
            vec_push(&leads, lead_of(fitting, i, back, ends, allowance));
    }
    map_free(&firsts);
    return leads;
}

/* Leads add up along a chain of clocks, so the shortest chain to or from the first is the bound. */
static void widen_errors(struct fitting *fitting, const lead_vec *leads, uint32_t first, size_t end,
                         bool is_outward)
{
    double *bounds = must_calloc(fitting->count, sizeof(*bounds));
    bool has_changed = true;

    for (uint32_t clock = 0; clock < fitting->count; clock++)
        bounds[clock] = clock == first ? 0 : INFINITY;
    for (size_t pass = 0; has_changed && pass < fitting->count; pass++) {
        has_changed = false;
        for (size_t i = 0; i < leads->count; i++) {
            const struct lead *lead = &leads->items[pass % 2 ? leads->count - 1 - i : i];
            double through = bounds[is_outward ? lead->from : lead->to] + lead->most[end];
            double *bound = &bounds[is_outward ? lead->to : lead->from];

            has_changed |= through < *bound;
            *bound = fmin(*bound, through);
        }
    }
    for (uint32_t clock = 0; clock < fitting->count; clock++)
        fitting->lines[clock].error = fmax(fitting->lines[clock].error, bounds[clock]);
    free(bounds);
}

/* Each try is bolder than the last. If none gets all in order, the least wrong stands. */
static void fit_all(struct fitting *fitting, uint32_t first)
{
    struct clock_line *given = copy_lines(fitting);

    if (!place_all(fitting, first, DRIFT_IF_NEEDED)) {
        struct clock_line *cautious = copy_lines(fitting);

        restore_lines(fitting, given);
        if (!place_all(fitting, first, DRIFT_ALONG_MESSAGES))
            mend(fitting);

        double shortest = shortest_duration(fitting);
        struct clock_line *bold = copy_lines(fitting);

        if (shortest < 0) {
            restore_lines(fitting, cautious);
            mend(fitting);
            if (shortest_duration(fitting) < shortest)
                restore_lines(fitting, bold);
        }
        free(bold);
        free(cautious);
    }
    free(given);
}

double clock_lines_fit(struct clock_line *lines, uint32_t count, uint32_t first,
                       const passage_vec *passages)
{
    struct fitting fitting = {lines, count, passages, must_calloc(count, sizeof(id_vec)),
                              .roots = must_calloc(count, sizeof(uint32_t))};

    for (uint32_t i = 0; i < passages->count; i++) {
        vec_push(&fitting.touching[passages->items[i].from], i);
        vec_push(&fitting.touching[passages->items[i].to], i);
    }
    fit_all(&fitting, first);

    double early_ns = fmax(-shortest_duration(&fitting), 0);
    lead_vec leads = find_leads(&fitting, ROUNDING_NS + 2 * early_ns);

    for (size_t end = 0; end < 2; end++) {
        widen_errors(&fitting, &leads, first, end, true);
        widen_errors(&fitting, &leads, first, end, false);
    }
    for (uint32_t clock = 0; clock < count; clock++)
        vec_free(&fitting.touching[clock]);
    vec_free(&leads);
    vec_free(&fitting.order);
    vec_free(&fitting.floors);
    vec_free(&fitting.ceilings);
    free(fitting.touching);
    free(fitting.roots);
    return early_ns;
}
