/*
 * libgomp's tasks. It copies a task's data and writes into it, so nothing of ours can travel there.
 * Each body gets a stand-in of its own instead, which knows what to run.
 */
#include "plugins/openmp/gomp.h"

#define BODY_BITS 9
#define MAX_BODIES (1 << BODY_BITS)

static gomp_body *_Atomic bodies[MAX_BODIES];

static __attribute__((noinline)) void run_task(void *data, size_t index)
{
    gomp_body *body = bodies[index];
    const struct gomp_library *outer = gomp_context.library;
    bool was_idle = thread_set_idle(false);

    gomp_context.library = gomp_library_of(body);
    region_begin(REGION_TASK, gomp_site_of_body(body));
    body(data);
    runtime->end();
    gomp_context.library = outer;
    thread_set_idle(was_idle);
}

/* Each index is written in octal. */
#define TIMES_8(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7)
#define TIMES_64(X, n) \
    TIMES_8(X, n##0) \
    TIMES_8(X, n##1) \
    TIMES_8(X, n##2) \
    TIMES_8(X, n##3) TIMES_8(X, n##4) TIMES_8(X, n##5) TIMES_8(X, n##6) TIMES_8(X, n##7)
#define EACH_INDEX(X) \
    TIMES_64(X, 00) \
    TIMES_64(X, 01) \
    TIMES_64(X, 02) TIMES_64(X, 03) TIMES_64(X, 04) TIMES_64(X, 05) TIMES_64(X, 06) TIMES_64(X, 07)

#define DEFINE_STAND_IN(index) \
    static void run_task_##index(void *data) \
    { \
        run_task(data, index); \
    }
EACH_INDEX(DEFINE_STAND_IN)

/* A switch, since a table of pointers would be relocated at the start of every program. */
static gomp_body *stand_in_at(size_t index)
{
#define CASE(index) \
    case index: \
        return run_task_##index;
    switch (index) {
        EACH_INDEX(CASE)
    default:
        return NULL;
    }
}

static gomp_body *stand_in_for(const struct gomp_library *library, gomp_body *body)
{
    static _Atomic bool has_noted;
    size_t first = (uintptr_t)body * 0x9e3779b97f4a7c15 >> (64 - BODY_BITS);

    if (!library->is_traced)
        return body;
    thread_set_idle(false);
    member_creates_task(gomp_context.member);
    for (size_t i = first; i < first + MAX_BODIES; i++) {
        gomp_body *held = bodies[i % MAX_BODIES];

        if ((!held && atomic_compare_exchange_strong(&bodies[i % MAX_BODIES], &held, body)) ||
            held == body)
            return stand_in_at(i % MAX_BODIES);
    }
    if (!has_noted && !atomic_exchange(&has_noted, true))
        runtime->note(true, "some OpenMP tasks", "more than 512 task constructs ran under libgomp",
                      "preload LLVM's libomp.so, which has no such limit");
    return body;
}

/* Older compilers pass fewer arguments, and the flags tell libgomp which of them to read. */
WRAPPER(void, GOMP_task, "GOMP_2.0", gomp_body *body, void *data, void *copy, long size,
        long alignment, bool may_defer, unsigned flags, void **depend, int priority, void *detach)
{
    const struct gomp_library *library = gomp_library_of(body);

    REAL(library, GOMP_task)
    (stand_in_for(library, body), data, copy, size, alignment, may_defer, flags, depend, priority,
     detach);
}

#define TASKLOOP(name) \
    WRAPPER(void, name, "GOMP_4.5", gomp_body *body, void *data, void *copy, long size, \
            long alignment, unsigned flags, unsigned long tasks, int priority, long start, \
            long end, long step) \
    { \
        const struct gomp_library *library = gomp_library_of(body); \
        __typeof__(&wrap_##name) real = library->name; \
\
        if (library->is_traced) { \
            region_begin(REGION_TASKLOOP, gomp_site_of_body(body)); \
            body = stand_in_for(library, body); \
            thread_set_idle(true); \
            real(body, data, copy, size, alignment, flags, tasks, priority, start, end, step); \
            thread_set_idle(false); \
            runtime->end(); \
        } else { \
            real(body, data, copy, size, alignment, flags, tasks, priority, start, end, step); \
        } \
    }

TASKLOOP(GOMP_taskloop)
TASKLOOP(GOMP_taskloop_ull)

#define TASK_WAIT(name, version, region) \
    WRAPPER(void, name, version, void) \
    { \
        const struct gomp_library *library = gomp_library_of(CALLER); \
\
        if (library->is_traced) { \
            region_begin(region, gomp_site(CALLER)); \
            thread_set_idle(true); \
            REAL(library, name)(); \
            thread_set_idle(false); \
            thread_leaves_task_wait(); \
        } else { \
            REAL(library, name)(); \
        } \
    }

TASK_WAIT(GOMP_taskwait, "GOMP_2.0", REGION_TASKWAIT)
TASK_WAIT(GOMP_taskgroup_end, "GOMP_4.0", REGION_TASKGROUP)
