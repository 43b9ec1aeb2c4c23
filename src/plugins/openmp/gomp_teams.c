/* libgomp's parallel regions and barriers. Each thread runs a region's body through `run_member`.
 */
#include "plugins/openmp/gomp.h"

struct launch {
    void *reductions; /* libgomp looks for these in the first word of a body's data */
    struct team team;
    gomp_body *body;
    void *data;
    const struct gomp_library *library;
    const struct gomp_context *primary_thread;
    enum region work; /* of a combined construct */
    struct member primary;
};

static void run_member(void *argument)
{
    struct launch *launch = argument;
    struct gomp_context outer = gomp_context;
    uint64_t site = launch->team.site;
    struct member member = {
        .team = &launch->team,
        .team_size = (uint32_t)((int (*)(void))launch->library->omp_get_num_threads)(),
        .is_primary = launch->primary_thread == &gomp_context,
    };

    gomp_context = (struct gomp_context){&member, launch->library};
    thread_set_idle(false);
    region_begin(REGION_IMPLICIT_TASK, site);
    if (launch->work)
        region_begin(launch->work, site);
    launch->body(launch->data);
    if (launch->work)
        runtime->end();
    runtime->end();
    gomp_context = outer;
    thread_set_idle(true);

    /* The last barrier is inside libgomp, which only the primary thread comes back from. */
    if (member.team_size > 1)
        region_begin(REGION_LAST_BARRIER, site);
    if (member.is_primary)
        launch->primary = member;
    else
        member_leaves_last_barrier(&member);
}

static void begin_parallel(struct launch *launch, const struct gomp_library *library,
                           gomp_body *body, void *data, enum region work)
{
    uint64_t site = gomp_site_of_body(body);

    launch->body = body;
    launch->data = data;
    launch->library = library;
    launch->primary_thread = &gomp_context;
    launch->work = work;
    launch->primary.team_size = 0;
    team_start(&launch->team, site, gomp_context.member);
    region_begin(REGION_PARALLEL, site);
    thread_set_idle(true);
}

static void end_parallel(const struct launch *launch)
{
    thread_set_idle(false);
    if (launch->primary.team_size > 1)
        member_leaves_last_barrier(&launch->primary);
    runtime->end();
}

#define LIST(...) __VA_ARGS__

/* What is not traced is passed on by a jump, so that LLVM's runtime sees the program's address. */
#define PARALLEL(name, version, work, parameters, arguments) \
    WRAPPER(void, name, version, gomp_body *body, void *data, unsigned threads, LIST parameters) \
    { \
        const struct gomp_library *library = gomp_library_of_region(body); \
\
        if (library->is_traced) { \
            struct launch launch; \
\
            begin_parallel(&launch, library, body, data, work); \
            REAL(library, name)(run_member, &launch, threads, LIST arguments); \
            end_parallel(&launch); \
        } else { \
            body_passed_on = body; \
            REAL(library, name)(body, data, threads, LIST arguments); \
        } \
    }

#define CHUNKED_LOOP(schedule, version) \
    PARALLEL(GOMP_parallel_loop_##schedule, version, REGION_LOOP, \
             (long start, long end, long step, long chunk, unsigned flags), \
             (start, end, step, chunk, flags))
#define RUNTIME_LOOP(schedule, version) \
    PARALLEL(GOMP_parallel_loop_##schedule, version, REGION_LOOP, \
             (long start, long end, long step, unsigned flags), (start, end, step, flags))

PARALLEL(GOMP_parallel, "GOMP_4.0", REGION_NONE, (unsigned flags), (flags))
PARALLEL(GOMP_parallel_sections, "GOMP_4.0", REGION_SECTIONS, (unsigned count, unsigned flags),
         (count, flags))
CHUNKED_LOOP(static, "GOMP_4.0")
CHUNKED_LOOP(dynamic, "GOMP_4.0")
CHUNKED_LOOP(guided, "GOMP_4.0")
CHUNKED_LOOP(nonmonotonic_dynamic, "GOMP_4.5")
CHUNKED_LOOP(nonmonotonic_guided, "GOMP_4.5")
RUNTIME_LOOP(runtime, "GOMP_4.0")
RUNTIME_LOOP(nonmonotonic_runtime, "GOMP_5.0")
RUNTIME_LOOP(maybe_nonmonotonic_runtime, "GOMP_5.0")

WRAPPER(unsigned, GOMP_parallel_reductions, "GOMP_5.0", gomp_body *body, void *data,
        unsigned threads, unsigned flags)
{
    const struct gomp_library *library = gomp_library_of_region(body);

    if (!library->is_traced)
        return REAL(library, GOMP_parallel_reductions)(body, data, threads, flags);

    struct launch launch = {.reductions = *(void **)data};
    begin_parallel(&launch, library, body, data, REGION_NONE);
    threads = REAL(library, GOMP_parallel_reductions)(run_member, &launch, threads, flags);
    end_parallel(&launch);
    return threads;
}

/* Outside a team, a barrier does nothing. */
static bool begin_barrier(const struct gomp_library *library, const void *caller)
{
    if (!gomp_context.member || gomp_context.library != library)
        return false;
    region_begin(REGION_BARRIER, gomp_site(caller));
    thread_set_idle(true);
    return true;
}

#define BARRIER(name) \
    WRAPPER(void, name, "GOMP_1.0", void) \
    { \
        const struct gomp_library *library = gomp_library_of(CALLER); \
\
        if (begin_barrier(library, CALLER)) { \
            REAL(library, name)(); \
            thread_set_idle(false); \
            member_leaves_barrier(gomp_context.member); \
        } else { \
            REAL(library, name)(); \
        } \
    }

/* When it is cancelled, the threads have not met. */
static bool end_barrier_that_cancels(bool was_cancelled)
{
    thread_set_idle(false);
    if (was_cancelled)
        runtime->end();
    else
        member_leaves_barrier(gomp_context.member);
    return was_cancelled;
}

#define BARRIER_THAT_CANCELS(name) \
    WRAPPER(bool, name, "GOMP_4.0", void) \
    { \
        const struct gomp_library *library = gomp_library_of(CALLER); \
\
        return begin_barrier(library, CALLER) ? end_barrier_that_cancels(REAL(library, name)()) \
                                              : REAL(library, name)(); \
    }

BARRIER(GOMP_barrier)
BARRIER(GOMP_loop_end)
BARRIER(GOMP_sections_end)
BARRIER_THAT_CANCELS(GOMP_barrier_cancel)
BARRIER_THAT_CANCELS(GOMP_loop_end_cancel)
BARRIER_THAT_CANCELS(GOMP_sections_end_cancel)

WRAPPER(void, GOMP_target_ext, "GOMP_4.5", int device, gomp_body *body, size_t count,
        void **addresses, size_t *sizes, unsigned short *kinds, unsigned flags, void **depend,
        void **arguments)
{
    const struct gomp_library *library = gomp_library_of_region(body);
    struct gomp_context outer = gomp_context;

    /* With no device the body runs here, outside the thread's team. */
    gomp_context = (struct gomp_context){NULL, library};
    if (library->is_traced)
        region_begin(REGION_TARGET, gomp_site_of_body(body));
    REAL(library, GOMP_target_ext)
    (device, body, count, addresses, sizes, kinds, flags, depend, arguments);
    if (library->is_traced)
        runtime->end();
    gomp_context = outer;
}
