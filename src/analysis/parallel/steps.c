#include "analysis/parallel/steps.h"

#include "base/hash.h"

/* Packing the next message of an exchange is no new step. It is shorter than both of these. */
#define PACKING_PART 8
#define PACKING_NS (500 * NS_PER_US)
/* A shorter call that received nothing has not waited for what was sent. */
#define BLOCKED_NS (50 * NS_PER_US)
#define MOST_UNFINISHED 8
#define MOST_WAITS_OF_CALL 32

struct unfinished {
    uint64_t key;
    enum wait_kind kind;
};

struct step_lane {
    uint32_t depth; /* of communication: only the outermost call counts */
    bool has_called, has_waited;
    uint64_t last_call_end;
    struct stretch step;
    struct stretch round;    /* since the last collective that all leave in step */
    struct placed_call site; /* the first exchange after the step's longest computing */
    uint64_t longest_ns;
    uint64_t packing_ns; /* computing since the step's first wait */
    /* Since the last call that could wait. Polls and probes wait for a later call's message. */
    uint64_t last_wait_end, computing_ns, calling_ns;
    uint32_t first_receiver; /* plus one; 0 if nothing was sent */
    struct stretch since_send;
    struct unfinished unfinished[MOST_UNFINISHED];
    size_t unfinished_count;

    uint64_t thread_work_start;
    uint64_t first_seen; /* by a sample or a region; 0 until then */
    uint32_t threading_depth;
    struct possible_wait idle; /* of a worker, until its next region; the key is 0 if none */
};

/* A call of communication that is being taken apart. */
struct call {
    struct stepper *stepper;
    struct step_lane *lane;
    const struct region *region;
    uint32_t rank, job, waits;
};

static uint64_t key_of(uint32_t job, uint64_t group, uint64_t order, uint64_t who, int64_t tag)
{
    return hash_bytes((uint64_t[]){group, order, who, (uint64_t)tag}, 4 * sizeof(uint64_t), job) |
           2;
}

/* A message has two keys: the receiver waits for the first, and the sender for the second. */
static uint64_t key_of_other_end(uint64_t key)
{
    return key ^ 1;
}

static void tell_arrival(const struct stepper *stepper, struct arrival arrival)
{
    if (stepper->visitor.arrival)
        stepper->visitor.arrival(stepper->context, &arrival);
}

static void tell_wait(const struct stepper *stepper, const struct possible_wait *wait)
{
    if (stepper->visitor.possible_wait)
        stepper->visitor.possible_wait(stepper->context, wait);
}

static void arrive(const struct call *call, uint64_t key, bool is_for_all)
{
    struct step_lane *lane = call->lane;
    struct placed_call here = {call->region->label, call->region->stack};

    if (!lane->site.label)
        lane->site = here;
    tell_arrival(call->stepper,
                 (struct arrival){key, call->region->track, false, is_for_all ? here : lane->site,
                                  is_for_all ? lane->round : lane->step, 0});
}

static void may_wait(struct call *call, uint64_t key, enum wait_kind kind)
{
    const struct step_lane *lane = call->lane;

    if (call->waits++ < MOST_WAITS_OF_CALL)
        tell_wait(call->stepper,
                  &(struct possible_wait){
                      key, call->region->track, 0, kind, lane->last_call_end - lane->calling_ns,
                      lane->calling_ns, kind == WAIT_FOR_ALL_RANKS ? lane->round : lane->step, 0});
}

static void leave_unfinished(struct step_lane *lane, uint64_t key, enum wait_kind kind)
{
    lane->unfinished[lane->unfinished_count++ % MOST_UNFINISHED] = (struct unfinished){key, kind};
}

static void meet_all(struct call *call, uint64_t key)
{
    arrive(call, key, true);
    may_wait(call, key, WAIT_FOR_ALL_RANKS);
    call->lane->round = (struct stretch){.from = call->lane->last_call_end};
}

static void take_collective(struct call *call, const struct exchange *exchange)
{
    uint64_t key = key_of(call->job, exchange->group, exchange->order, UINT64_MAX, 0);
    bool is_root = exchange->peer == call->rank;

    if (exchange->tag == COLLECTIVE_ALL_TO_ALL) {
        meet_all(call, key);
        return;
    }
    if (is_root || exchange->tag != COLLECTIVE_FROM_ROOT)
        arrive(call, key, false);
    if (exchange->tag == COLLECTIVE_LOOSE)
        leave_unfinished(call->lane, key, WAIT_FOR_SOME_RANKS);
    /* Who need not wait may still be held up by a full buffer. */
    may_wait(call, key,
             exchange->tag == COLLECTIVE_TO_ROOT && !is_root ? WAIT_FOR_RECEIVER
                                                             : WAIT_FOR_SOME_RANKS);
}

static uint64_t most_packing_ns(const struct step_lane *lane)
{
    return MIN(lane->step.computing_ns / PACKING_PART, PACKING_NS);
}

/* A producer never waits, so its next step shows only in a new message to the same rank. */
static void reach_send(struct step_lane *lane, uint32_t receiver)
{
    if (!lane->first_receiver) {
        lane->first_receiver = receiver + 1;
    } else if (lane->first_receiver == receiver + 1 &&
               lane->since_send.computing_ns > most_packing_ns(lane)) {
        lane->step = lane->since_send;
        lane->site.label = 0;
    }
    lane->since_send = (struct stretch){.from = lane->last_call_end};
}

static void take_exchange(struct call *call, const struct exchange *exchange, bool was_blocked)
{
    bool is_send = exchange->kind == EXCHANGE_SEND;

    if (exchange->kind == EXCHANGE_COLLECTIVE)
        take_collective(call, exchange);
    if (!is_send && exchange->kind != EXCHANGE_RECEIVE)
        return;

    uint64_t key = key_of(call->job, exchange->group, exchange->order,
                          is_send ? map_pair(call->rank, exchange->peer)
                                  : map_pair(exchange->peer, call->rank),
                          exchange->tag);
    if (is_send)
        reach_send(call->lane, exchange->peer);
    arrive(call, is_send ? key : key_of_other_end(key), false);
    if (!is_send)
        may_wait(call, key, WAIT_FOR_SOME_RANKS);
    else if (was_blocked)
        may_wait(call, key_of_other_end(key), WAIT_FOR_RECEIVER);
    else
        leave_unfinished(call->lane, key_of_other_end(key), WAIT_FOR_RECEIVER);
}

static void start_afresh(struct step_lane *lane, uint64_t time)
{
    lane->has_called = true;
    lane->has_waited = false;
    lane->last_call_end = lane->last_wait_end = time;
    lane->step = lane->round = (struct stretch){.from = time};
    lane->computing_ns = lane->calling_ns = lane->longest_ns = lane->packing_ns = 0;
}

/* Counts the computing before a call, and then the call. */
static void reach_call(struct step_lane *lane, uint64_t start, uint64_t end)
{
    if (!lane->has_called)
        start_afresh(lane, start);

    uint64_t ns = start - MIN(lane->last_call_end, start);
    lane->computing_ns += ns;
    lane->packing_ns += lane->has_waited ? ns : 0;
    if (lane->packing_ns > most_packing_ns(lane)) {
        lane->step = (struct stretch){lane->last_wait_end, 0, lane->computing_ns - ns};
        lane->has_waited = false;
        lane->packing_ns = lane->longest_ns = 0;
    }
    if (ns > lane->longest_ns) {
        lane->longest_ns = ns;
        lane->site.label = 0;
    }
    lane->step.computing_ns += ns;
    lane->round.computing_ns += ns;
    lane->since_send.computing_ns += ns;
    lane->step.to = lane->round.to = lane->since_send.to = start;
    lane->calling_ns += end - start;
    lane->last_call_end = end;
}

static void take_call(struct stepper *stepper, struct step_lane *lane, const struct region *region)
{
    const struct survey *given = stepper->given;
    uint32_t process = given->run->tracks.items[region->track].process;
    struct call call = {stepper,
                        lane,
                        region,
                        (uint32_t)given->run->processes.items[process].rank,
                        given->jobs[process],
                        0};
    enum role role = given->roles[region->label];
    bool was_blocked = region->end - region->start >= BLOCKED_NS;
    size_t unfinished = MIN(lane->unfinished_count, MOST_UNFINISHED);

    if (role == ROLE_INIT) {
        start_afresh(lane, region->end);
        return;
    }
    /* The job is over only when its last rank is, whether or not MPI_Finalize waits for that. */
    reach_call(lane, region->start,
               role == ROLE_FINALIZE ? MAX(given->wall_ns, region->end) : region->end);
    if (role == ROLE_FINALIZE)
        meet_all(&call, key_of(call.job, 0, 0, UINT64_MAX, 0));
    if (region->extras && region->extras->exchanges.count) {
        vec_each (exchange, &region->extras->exchanges)
            take_exchange(&call, exchange, was_blocked);
    } else if (was_blocked && role == ROLE_CALL) {
        for (size_t i = 0; i < unfinished; i++)
            may_wait(&call, lane->unfinished[i].key, lane->unfinished[i].kind);
        lane->unfinished_count = 0;
    }
    if (!call.waits)
        return;
    lane->has_waited = true;
    lane->first_receiver = 0;
    lane->last_wait_end = region->end;
    lane->computing_ns = lane->calling_ns = 0;
}

static void end_idling(const struct stepper *stepper, struct step_lane *lane, uint64_t time)
{
    lane->idle.most_ns = time - MIN(lane->idle.start, time);
    tell_wait(stepper, &lane->idle);
    lane->idle.key = 0;
}

static void take_meeting(struct stepper *stepper, struct step_lane *lane,
                         const struct region *region, const struct exchange *meeting)
{
    const struct run *run = stepper->given->run;
    uint32_t process = run->tracks.items[region->track].process;
    uint64_t from = MAX(lane->thread_work_start, run->processes.items[process].start);
    struct stretch stretch = {from, region->start, region->start - MIN(from, region->start)};
    struct possible_wait wait = {key_of(process, meeting->group, meeting->order, UINT64_MAX, 1),
                                 region->track,
                                 meeting->peer,
                                 WAIT_FOR_THREADS,
                                 region->start,
                                 region->end - region->start,
                                 stretch,
                                 lane->thread_work_start ? 0 : lane->first_seen};

    tell_arrival(stepper, (struct arrival){wait.key,
                                           region->track,
                                           meeting->tag != 0,
                                           {region->label, region->stack},
                                           stretch,
                                           wait.first_seen});
    /* No OpenMP runtime tells a worker when the last barrier of a region ends. */
    if (!lane->threading_depth && run->labels.items[region->label].category == CATEGORY_OPENMP)
        lane->idle = wait;
    else
        tell_wait(stepper, &wait);
    lane->thread_work_start = region->end;
}

static struct step_lane *see_thread(struct stepper *stepper, uint32_t track, uint64_t time)
{
    struct step_lane *lane = vec_at(&stepper->lanes, track);

    if (!lane->first_seen)
        lane->first_seen = MAX(time, 1);
    return lane;
}

void steps_sample(void *context, const struct sample *sample)
{
    see_thread(context, sample->track, sample->time - MIN(sample->weight_ns, sample->time));
}

void steps_begin(void *context, const struct region *region)
{
    struct stepper *stepper = context;
    enum role role = stepper->given->roles[region->label];
    struct step_lane *lane = see_thread(stepper, region->track, region->start);

    if (role <= ROLE_WORK)
        return;
    if (role_communicates(role)) {
        lane->depth++;
        return;
    }
    if (lane->idle.key)
        end_idling(stepper, lane, region->start);
    if (role == ROLE_THREAD_WORK)
        lane->thread_work_start = region->start;
    lane->threading_depth++;
}

void steps_end(void *context, const struct region *region)
{
    struct stepper *stepper = context;
    enum role role = stepper->given->roles[region->label];

    if (role <= ROLE_WORK)
        return;

    struct step_lane *lane = vec_at(&stepper->lanes, region->track);
    if (role_communicates(role)) {
        if (!--lane->depth)
            take_call(stepper, lane, region);
        return;
    }
    lane->threading_depth--;
    if (!region->extras)
        return;
    vec_each (exchange, &region->extras->exchanges)
        if (exchange->kind == EXCHANGE_MEETING && exchange->peer > 1)
            take_meeting(stepper, lane, region, exchange);
}

void steps_repeat(void *context, const struct repeat *repeat)
{
    struct stepper *stepper = context;
    struct step_lane *lane = vec_at(&stepper->lanes, repeat->track);

    if (role_communicates(stepper->given->roles[repeat->label]) && !lane->depth)
        reach_call(
            lane,
            MIN(MAX(repeat->end - repeat_waiting_ns(repeat), lane->last_call_end), repeat->end),
            repeat->end);
}

void steps_finish(struct stepper *stepper)
{
    vec_each (lane, &stepper->lanes)
        if (lane->idle.key)
            end_idling(stepper, lane, stepper->given->wall_ns);
    vec_free(&stepper->lanes);
}
