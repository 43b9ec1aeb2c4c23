/* The regions and meetings of OpenMP, which are the same whichever runtime the program has. */
#pragma once

#include "runtime/plugin.h"

/* The plug-in is preloaded, so its variables have a fixed place in each thread. */
#define PER_THREAD __thread __attribute__((tls_model("initial-exec")))
/* OpenMP and the loader fix what their callbacks are passed. */
#define UNUSED __attribute__((unused))

/* clang-format off */
#define OPENMP_REGIONS(X) \
    X(PARALLEL, "parallel") X(TEAMS, "teams") X(IMPLICIT_TASK, "implicit_task") X(TASK, "task") \
    X(BARRIER, "barrier") X(LAST_BARRIER, "implicit_barrier") \
    X(TASKWAIT, "taskwait") X(TASKGROUP, "taskgroup_wait") \
    X(LOOP, "loop") X(SECTIONS, "sections") X(SINGLE, "single") X(WORKSHARE, "workshare") \
    X(DISTRIBUTE, "distribute") X(TASKLOOP, "taskloop") X(SCOPE, "scope") \
    X(CRITICAL, "critical_wait") X(LOCK, "lock_wait") X(ORDERED, "ordered_wait") \
    X(ATOMIC, "atomic_wait") \
    X(TARGET, "target") X(ENTER_DATA, "target_enter_data") X(EXIT_DATA, "target_exit_data") \
    X(UPDATE, "target_update") X(SUBMIT, "target_submit") X(ALLOCATE, "target_alloc") \
    X(TO_DEVICE, "target_to_device") X(FROM_DEVICE, "target_from_device") \
    X(DELETE, "target_delete")
/* clang-format on */

enum region {
    REGION_NONE,
#define X(id, text) REGION_##id,
    OPENMP_REGIONS(X)
#undef X
        REGION_COUNT
};

/* One run of a parallel region. Its primary thread owns it, and outlasts every use by the rest. */
struct team {
    uint64_t site, group;
    uint64_t first_order;
    /* One more than the barriers that had been passed when a task was last created. */
    _Atomic uint64_t task_phase;
};

/* A thread's part in a team. */
struct member {
    struct team *team;
    uint64_t barriers; /* that it has passed */
    uint32_t team_size;
    bool is_primary;
};

/* Set by `regions_start`, which is false if this process is not profiled. */
extern const struct sonde_runtime *runtime;
bool regions_start(void);

uint32_t region_name(enum region region);

static inline void region_begin(enum region region, uint64_t site)
{
    runtime->begin_at(region_name(region), site);
}

/*
 * Tells causal experiments whether the thread now waits for others, spinning or asleep. One that
 * was at work pays its delays first. Gives the state before.
 */
static inline bool thread_set_idle(bool is_idle)
{
    return unlikely(runtime->settings->counts_progress) && runtime->set_idle(is_idle);
}

/*
 * The place of a call. One that a region's body ends with may be a jump, and so seem to come from
 * the module of `caller_of_bodies`; then the region's own place stands in.
 */
uint64_t region_site(const void *address, uint64_t caller_of_bodies, const struct member *member);

/*
 * gcc gives a region's call the line of whatever precedes it. So when its code runs on LLVM's
 * runtime, the body is left here for the callback that follows.
 */
extern PER_THREAD const void *body_passed_on;

/* `outer` is the part that the calling thread has in another team, or NULL. */
void team_start(struct team *team, uint64_t site, const struct member *outer);
void member_creates_task(const struct member *member);
/* These three end the innermost region. */
void member_leaves_barrier(struct member *member);
void member_leaves_last_barrier(const struct member *member);
void thread_leaves_task_wait(void);

/* The thread has got a lock that it asked for at `asked_tick`. True if it had to wait. */
bool lock_was_awaited(uint64_t asked_tick);
void lock_record_wait(enum region region, uint64_t site, uint64_t asked_tick, uint64_t lock);
