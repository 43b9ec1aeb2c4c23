#include "analysis/parallel/rank_times.h"

#include "analysis/team.h"

struct rank_lane {
    uint32_t depth;
    bool has_called, has_started, has_finished;
    uint64_t from, to, waiting_ns;
};

/* A thread that communicated. */
struct caller {
    uint32_t process, track;
    int rank;
    bool has_started, has_finished;
    uint64_t from, to, waiting_ns;
};

typedef VEC(struct caller) caller_vec;

static void add_call(struct rank_lane *lane, enum role role, uint64_t start, uint64_t end,
                     uint64_t ns)
{
    if (lane->has_finished)
        return;
    if (role == ROLE_INIT && !lane->has_started) {
        *lane = (struct rank_lane){.has_called = true, .has_started = true, .from = end, .to = end};
        return;
    }
    if (!lane->has_called || (!lane->has_started && start < lane->from))
        lane->from = start;
    lane->has_called = true;
    lane->has_finished = role == ROLE_FINALIZE;
    lane->to = lane->has_finished ? start : MAX(lane->to, end);
    lane->waiting_ns += lane->has_finished ? 0 : ns;
}

static void add_traffic(struct rank_timer *timer, uint32_t track, struct folded_exchange sum)
{
    const struct run *run = timer->given->run;
    int rank = run->processes.items[run->tracks.items[track].process].rank;
    bool is_fetched = sum.kind == EXCHANGE_GET;

    if ((sum.kind != EXCHANGE_SEND && sum.kind != EXCHANGE_PUT && !is_fetched) || rank < 0 ||
        sum.peer == EXCHANGE_NO_PEER)
        return;

    struct traffic pair = {.from = is_fetched ? sum.peer : (uint32_t)rank,
                           .to = is_fetched ? (uint32_t)rank : sum.peer};
    uint32_t link = map_get(&timer->traffic_links, map_pair(pair.from, pair.to));
    if (!link) {
        link = 1 + (uint32_t)vec_push(&timer->parallel->traffic, pair);
        map_put(&timer->traffic_links, map_pair(pair.from, pair.to), link);
    }
    timer->parallel->traffic.items[link - 1].messages += sum.count;
    timer->parallel->traffic.items[link - 1].bytes += sum.bytes;
}

void rank_times_add_exchanges(struct rank_timer *timer, const struct region *region)
{
    /* What an MPI sends through UCX is counted once, as the MPI's. */
    if (!region->extras || !role_communicates(timer->given->roles[region->label]) ||
        vec_at(&timer->lanes, region->track)->depth > 1)
        return;
    vec_each (exchange, &region->extras->exchanges)
        add_traffic(
            timer, region->track,
            (struct folded_exchange){exchange->kind, exchange->peer, 1, exchange->bytes, 0});
}

void rank_times_begin(struct rank_timer *timer, const struct region *region)
{
    if (role_communicates(timer->given->roles[region->label]))
        vec_at(&timer->lanes, region->track)->depth++;
}

void rank_times_end(struct rank_timer *timer, const struct region *region)
{
    enum role role = timer->given->roles[region->label];

    if (!role_communicates(role))
        return;
    rank_times_add_exchanges(timer, region);

    struct rank_lane *lane = vec_at(&timer->lanes, region->track);
    if (!--lane->depth)
        add_call(lane, role, region->start, region->end, region->end - region->start);
}

void rank_times_add_repeat(struct rank_timer *timer, const struct repeat *repeat)
{
    struct rank_lane *lane = vec_at(&timer->lanes, repeat->track);

    if (role_communicates(timer->given->roles[repeat->label]) && !lane->depth)
        add_call(lane, ROLE_CALL, repeat->start, repeat->end, repeat_waiting_ns(repeat));
}

/* These come in no order of time, so the start and the end only set the bounds. */
void rank_times_add_folded(struct rank_timer *timer, const struct folded_calls *calls)
{
    enum role role = timer->given->roles[calls->label];
    bool is_nested = *vec_at(&timer->is_in_call, calls->parent);

    *vec_at(&timer->is_in_call, calls->id) = is_nested || role_communicates(role);
    if (is_nested || !role_communicates(role))
        return;
    vec_each (sum, &calls->exchanges)
        add_traffic(timer, calls->track, *sum);

    struct rank_lane *lane = vec_at(&timer->lanes, calls->track);
    if (role == ROLE_INIT ||
        (!lane->has_started && (!lane->has_called || calls->first_time < lane->from)))
        lane->from = role == ROLE_INIT ? calls->last_time : calls->first_time;
    if (role == ROLE_FINALIZE || (!lane->has_finished && calls->last_time > lane->to))
        lane->to = role == ROLE_FINALIZE ? calls->first_time : calls->last_time;
    lane->has_called = true;
    lane->has_started |= role == ROLE_INIT;
    lane->has_finished |= role == ROLE_FINALIZE;
    lane->waiting_ns += role < ROLE_INIT ? (uint64_t)calls->total.sum : 0;
}

/* In each process, the thread that waited longest comes first. */
static int compare_callers(const void *left, const void *right)
{
    const struct caller *a = left, *b = right;

    if (a->process != b->process)
        return a->rank != b->rank ? COMPARE(a->rank, b->rank) : COMPARE(a->process, b->process);
    return a->waiting_ns != b->waiting_ns ? COMPARE(b->waiting_ns, a->waiting_ns)
                                          : COMPARE(a->track, b->track);
}

static void widen(struct caller *rank, const struct caller *thread)
{
    if (!rank->has_started)
        rank->from = thread->has_started ? thread->from : MIN(rank->from, thread->from);
    if (!rank->has_finished)
        rank->to = thread->has_finished ? thread->to : MAX(rank->to, thread->to);
    rank->has_started |= thread->has_started;
    rank->has_finished |= thread->has_finished;
}

static caller_vec list_callers(const struct rank_timer *timer)
{
    const struct run *run = timer->given->run;
    caller_vec callers = {0};

    for (uint32_t track = 0; track < timer->lanes.count; track++) {
        const struct rank_lane *lane = &timer->lanes.items[track];
        uint32_t process = run->tracks.items[track].process;
        int rank = run->processes.items[process].rank;

        if (lane->has_called && rank >= 0)
            vec_push(&callers,
                     (struct caller){process, track, rank, lane->has_started, lane->has_finished,
                                     lane->from, lane->to, lane->waiting_ns});
    }
    team_gather(&callers);
    vec_sort(&callers, compare_callers);
    return callers;
}

static void add_pairs(void *total, const void *more)
{
    ((struct traffic *)total)->messages += ((const struct traffic *)more)->messages;
    ((struct traffic *)total)->bytes += ((const struct traffic *)more)->bytes;
}

static int compare_traffic(const void *left, const void *right)
{
    const struct traffic *a = left, *b = right;

    return a->bytes != b->bytes ? COMPARE(b->bytes, a->bytes)
                                : COMPARE(map_pair(a->from, a->to), map_pair(b->from, b->to));
}

id_vec rank_times_finish(struct rank_timer *timer)
{
    struct parallel *parallel = timer->parallel;
    caller_vec callers = list_callers(timer);
    id_vec tracks = {0};

    for (size_t i = 0; i < callers.count;) {
        struct caller rank = callers.items[i];

        for (i++; i < callers.count && callers.items[i].process == rank.process; i++)
            widen(&rank, &callers.items[i]);

        uint64_t span = rank.to - MIN(rank.from, rank.to), waiting = MIN(rank.waiting_ns, span);
        vec_push(&parallel->ranks,
                 (struct rank_time){rank.process, (uint32_t)rank.rank, span - waiting, waiting});
        vec_push(&tracks, rank.track);
    }
    map_free(&timer->traffic_links);
    team_combine(&parallel->traffic, offsetof(struct traffic, messages), add_pairs);
    vec_sort(&parallel->traffic, compare_traffic);
    vec_free(&callers);
    vec_free(&timer->lanes);
    vec_free(&timer->is_in_call);
    return tracks;
}
