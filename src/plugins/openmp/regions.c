#include "plugins/openmp/regions.h"

/* Neither runtime says whether a lock was free. Taking one that is costs far less than this. */
#define SHORTEST_WAIT_TICKS 2000
/* A group is a primary thread's number above a depth of nesting. Depth 0 is the thread alone. */
#define DEPTH_BITS 16
#define DEPTH_MASK ((1U << DEPTH_BITS) - 1)
/* An order is a run of a region above a barrier. A cancelled thread skips all but the last. */
#define BARRIER_BITS 32
#define LAST_BARRIER UINT32_MAX

const struct sonde_runtime *runtime;
PER_THREAD const void *body_passed_on;

static PER_THREAD struct {
    uint64_t group, teams_started, task_waits;
} self;

bool regions_start(void)
{
    const struct sonde_runtime *found = sonde_runtime ? sonde_runtime(WIRE_VERSION) : NULL;

    if (found)
        runtime = found;
    return found;
}

uint32_t region_name(enum region region)
{
    static const char texts[REGION_COUNT][32] = {
#define X(id, text) [REGION_##id] = "ompt_" text,
        OPENMP_REGIONS(X)
#undef X
    };
    static _Atomic uint32_t names[REGION_COUNT];
    uint32_t name = atomic_load_explicit(&names[region], memory_order_relaxed);

    if (likely(name))
        return name;
    name = runtime->name(texts[region], CATEGORY_OPENMP);
    if (name >= WIRE_NAME_FIRST)
        names[region] = name;
    return name;
}

uint64_t region_site(const void *address, uint64_t caller_of_bodies, const struct member *member)
{
    uint64_t site = address ? runtime->site(address) : 0;

    if (site && site >> WIRE_ADDRESS_BITS != caller_of_bodies >> WIRE_ADDRESS_BITS)
        return site;
    return member ? member->team->site : 0;
}

static uint64_t own_group(void)
{
    static _Atomic uint64_t threads;

    if (unlikely(!self.group))
        self.group = ++threads << DEPTH_BITS;
    return self.group;
}

void team_start(struct team *team, uint64_t site, const struct member *outer)
{
    uint64_t depth = outer ? outer->team->group & DEPTH_MASK : 0;

    *team = (struct team){
        .site = site,
        .group = own_group() | MIN(depth + 1, DEPTH_MASK),
        .first_order = self.teams_started++ << BARRIER_BITS,
    };
}

static bool has_tasks(const struct member *member)
{
    return atomic_load_explicit(&member->team->task_phase, memory_order_relaxed) > member->barriers;
}

void member_creates_task(const struct member *member)
{
    if (member && !has_tasks(member))
        atomic_store_explicit(&member->team->task_phase, member->barriers + 1,
                              memory_order_relaxed);
}

static void leave_meeting(const struct member *member, uint64_t barrier, bool had_tasks)
{
    runtime->end_with(&(struct exchange){
        .kind = EXCHANGE_MEETING,
        .peer = member->team_size,
        .tag = had_tasks,
        .group = member->team->group,
        .order = member->team->first_order + barrier,
    });
}

void member_leaves_barrier(struct member *member)
{
    uint64_t phase = atomic_load_explicit(&member->team->task_phase, memory_order_relaxed);

    /* The first to leave may have created a task since, but has itself seen the right phase. */
    leave_meeting(member, member->barriers % LAST_BARRIER, phase == member->barriers + 1);
    member->barriers++;
}

void member_leaves_last_barrier(const struct member *member)
{
    leave_meeting(member, LAST_BARRIER, has_tasks(member));
}

void thread_leaves_task_wait(void)
{
    runtime->end_with(&(struct exchange){
        .kind = EXCHANGE_MEETING,
        .peer = 1,
        .group = own_group(),
        .order = self.task_waits++,
    });
}

bool lock_was_awaited(uint64_t asked_tick)
{
    return runtime->tick() - asked_tick >= SHORTEST_WAIT_TICKS;
}

void lock_record_wait(enum region region, uint64_t site, uint64_t asked_tick, uint64_t lock)
{
    const struct exchange wait = {.kind = EXCHANGE_LOCK, .peer = EXCHANGE_NO_PEER, .group = lock};

    runtime->whole_call(region_name(region), site, asked_tick, &wait, 1);
}
