/* Turns OMPT's callbacks for teams, work sharing, tasks and locks into regions. */
#include "plugins/openmp/ompt.h"
#include "plugins/openmp/scopes.h"

static PER_THREAD uint64_t lock_asked_tick;

static void on_parallel_begin(union tool_data *task UNUSED, const void *frame UNUSED,
                              union tool_data *parallel, unsigned requested UNUSED, int flags,
                              const void *address)
{
    uint64_t site = scope_site(body_passed_on ? (const char *)body_passed_on + 1 : address);
    enum region region = flags & PARALLEL_IS_LEAGUE ? REGION_TEAMS : REGION_PARALLEL;
    struct scope *scope = scope_open(IN_PARALLEL, region, site);

    body_passed_on = NULL;
    parallel->pointer = scope;
    if (!scope)
        return;
    team_start(&scope->parallel.team, site, scope->member);
    scope->parallel.address = address;
}

static void on_parallel_end(void)
{
    if (scope_return_to(IN_PARALLEL))
        scope_close();
}

static void on_implicit_task(int endpoint, union tool_data *parallel, union tool_data *task UNUSED,
                             unsigned team_size, unsigned index UNUSED, int flags)
{
    if (flags & TASK_IS_INITIAL)
        return;
    if (endpoint == SCOPE_END) {
        if (scope_return_to(IN_TEAM))
            scope_close();
        return;
    }

    struct scope *owner = parallel ? parallel->pointer : NULL;
    struct team *team = owner ? &owner->parallel.team : NULL;
    struct scope *scope =
        scope_open(IN_TEAM, team ? REGION_IMPLICIT_TASK : REGION_NONE, team ? team->site : 0);
    if (!scope)
        return;
    scope->own =
        (struct member){.team = team, .team_size = team_size, .is_primary = scope->outer == owner};
    scope->member = team ? &scope->own : NULL;
}

/* Before OpenMP 5.1, only its address tells it from the barrier after a loop. */
static bool is_last_barrier(int kind, const void *address)
{
    const struct scope *scope = innermost;

    if (kind != SYNC_IMPLICIT_BARRIER || !address)
        return kind == SYNC_PARALLEL_BARRIER || kind == SYNC_IMPLICIT_BARRIER;
    while (scope->kind != IN_TEAM)
        scope = scope->outer;
    return scope->own.is_primary && address == scope->outer->parallel.address;
}

/* A worker hears of this barrier's end only when it is next needed, so it just marks its arrival.
 */
static void arrive_at_last_barrier(struct member *member)
{
    if (!scope_return_to(IN_TEAM))
        return;
    scope_end_region();

    struct scope *scope = scope_open(IN_WAIT, REGION_LAST_BARRIER, member->team->site);
    if (scope && !member->is_primary) {
        member_leaves_last_barrier(member);
        scope->region = REGION_NONE;
    }
}

static void begin_wait(int kind, const void *address)
{
    struct member *member = scope_member();

    if (kind == SYNC_TASKWAIT || kind == SYNC_TASKGROUP) {
        scope_open(IN_WAIT, kind == SYNC_TASKWAIT ? REGION_TASKWAIT : REGION_TASKGROUP,
                   scope_site(address));
    } else if (!member || kind == SYNC_TEAMS_BARRIER || kind == SYNC_REDUCTION ||
               scope_is(IN_PARALLEL)) {
        scope_open(IN_WAIT, REGION_NONE, 0);
    } else if (is_last_barrier(kind, address)) {
        arrive_at_last_barrier(member);
    } else {
        /* No work sharing and no task has a barrier inside it. */
        while (scope_is(IN_WORK) || scope_is(IN_TASK))
            scope_close();
        scope_open(IN_WAIT, REGION_BARRIER, scope_site(address));
    }
}

static void on_wait(int kind, int endpoint, union tool_data *parallel UNUSED,
                    union tool_data *task UNUSED, const void *address)
{
    if (endpoint == SCOPE_BEGIN) {
        begin_wait(kind, address);
        return;
    }

    struct scope *scope = endpoint == SCOPE_END ? scope_return_to(IN_WAIT) : NULL;
    if (!scope)
        return;
    if (scope->region == REGION_BARRIER)
        member_leaves_barrier(scope->member);
    else if (scope->region == REGION_LAST_BARRIER)
        member_leaves_last_barrier(scope->member);
    else if (scope->region)
        thread_leaves_task_wait();
    scope->region = REGION_NONE;
    scope_close();
}

/* Newer runtimes have a kind of loop for each schedule. */
static enum region region_of_work(int kind)
{
    static const uint8_t regions[] = {
        [WORK_SECTIONS] = REGION_SECTIONS,   [WORK_SINGLE] = REGION_SINGLE,
        [WORK_WORKSHARE] = REGION_WORKSHARE, [WORK_DISTRIBUTE] = REGION_DISTRIBUTE,
        [WORK_TASKLOOP] = REGION_TASKLOOP,   [WORK_SCOPE] = REGION_SCOPE,
    };

    return (size_t)kind < ARRAY_SIZE(regions) && regions[kind] ? regions[kind] : REGION_LOOP;
}

static void on_work(int kind, int endpoint, union tool_data *parallel UNUSED,
                    union tool_data *task UNUSED, uint64_t count UNUSED, const void *address)
{
    if (kind == WORK_TASKLOOP && endpoint == SCOPE_END) {
        if (scope_return_to(IN_WORK))
            scope_close();
        return;
    }
    /* Only a taskloop begins inside other work sharing, so any that is open was left unseen. */
    if (kind != WORK_TASKLOOP && scope_is(IN_WORK))
        scope_close();
    /* With no team, no barrier would end what gcc's code leaves open. */
    if (endpoint == SCOPE_BEGIN && kind != WORK_SINGLE_OTHER)
        scope_open(IN_WORK,
                   scope_member() || kind != WORK_SINGLE ? region_of_work(kind) : REGION_NONE,
                   scope_site(address));
}

static void on_task_create(union tool_data *parent UNUSED, const void *frame UNUSED,
                           union tool_data *task, int flags, int has_dependences UNUSED,
                           const void *address)
{
    thread_set_idle(false);
    task->value = scope_site(address);
    if (flags & TASK_IS_EXPLICIT)
        member_creates_task(scope_member());
}

/*
 * A task runs on top of the one that it suspends. An untied one runs in pieces: each but the last
 * switches back, and the completion may be told to a thread that ran an earlier piece.
 */
static void on_task_schedule(union tool_data *prior, int status, union tool_data *next)
{
    bool ends = status == TASK_COMPLETE || status == TASK_CANCEL || status == TASK_DETACH;

    if (!ends && status != TASK_SWITCH && status != TASK_YIELD)
        return;
    /* The prior task is running, so what ran on top of it has ended. */
    while (scope_is(IN_TASK) && innermost->task.suspended == prior && innermost->task.self != prior)
        scope_close();
    if (scope_is(IN_TASK) && innermost->task.self == prior &&
        (ends || innermost->task.suspended == next)) {
        scope_close();
    } else if (!ends && next) {
        struct scope *scope = scope_open(IN_TASK, REGION_TASK, next->value);

        if (scope) {
            scope->task.self = next;
            scope->task.suspended = prior;
        }
    }
}

static void on_lock_asked(int kind)
{
    /* A lock that is only tried, or is the thread's already, has no callback to end the wait. */
    thread_set_idle(kind == MUTEX_LOCK || kind == MUTEX_CRITICAL || kind == MUTEX_ORDERED);
    lock_asked_tick = runtime->tick();
}

static void on_lock_taken(int kind, uint64_t lock, const void *address)
{
    static const uint8_t regions[] = {
        [MUTEX_LOCK] = REGION_LOCK,         [MUTEX_NEST_LOCK] = REGION_LOCK,
        [MUTEX_CRITICAL] = REGION_CRITICAL, [MUTEX_ATOMIC] = REGION_ATOMIC,
        [MUTEX_ORDERED] = REGION_ORDERED,
    };

    thread_set_idle(false);
    if (lock_was_awaited(lock_asked_tick) && (size_t)kind < ARRAY_SIZE(regions) && regions[kind])
        lock_record_wait(regions[kind], scope_site(address), lock_asked_tick, lock);
}

/* A callback may leave out the arguments that it has no use for. */
void ompt_follow_host(tool_set_callback *set)
{
    set(ON_THREAD_END, scopes_end_thread);
    set(ON_PARALLEL_BEGIN, (tool_function *)on_parallel_begin);
    set(ON_PARALLEL_END, on_parallel_end);
    set(ON_IMPLICIT_TASK, (tool_function *)on_implicit_task);
    set(ON_SYNC_WAIT, (tool_function *)on_wait);
    set(ON_WORK, (tool_function *)on_work);
    set(ON_TASK_CREATE, (tool_function *)on_task_create);
    set(ON_TASK_SCHEDULE, (tool_function *)on_task_schedule);
    set(ON_MUTEX_ACQUIRE, (tool_function *)on_lock_asked);
    set(ON_MUTEX_ACQUIRED, (tool_function *)on_lock_taken);
}
