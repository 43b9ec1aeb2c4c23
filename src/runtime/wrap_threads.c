#include "runtime/wrap_threads.h"

#include <dlfcn.h>
#include <pthread.h>
#include <threads.h>

#include "runtime/delays.h"
#include "runtime/events.h"
#include "runtime/private_signal.h"
#include "runtime/process.h"
#include "runtime/real.h"
#include "runtime/thread.h"

__attribute__((weak, visibility("default"))) void __asan_init(void);

static size_t stack_size_of(const pthread_attr_t *attributes)
{
    pthread_attr_t defaults;
    size_t size = 0;

    if (!attributes)
        pthread_attr_init(&defaults);
    pthread_attr_getstacksize(attributes ? attributes : &defaults, &size);
    return size;
}

static struct thread *prepare(void *(*routine)(void *), void *argument,
                              const pthread_attr_t *attributes)
{
    struct thread *thread = process_is_followed() ? thread_allocate() : NULL;

    if (thread) {
        delays_pay();
        thread->routine = routine;
        thread->argument = argument;
        thread->stack_size = stack_size_of(attributes);
        thread->is_ours = local.claims_threads;
    }
    return thread;
}

static __attribute__((noinline)) void follow(struct thread *thread)
{
    /* glibc keeps a thread's descriptor, which fills less than a page, at the top of its stack. */
    uintptr_t top = (uintptr_t)pthread_self();

    thread_begin(thread,
                 (struct stack_bounds){top + CPU_PAGE_SIZE - thread->stack_size, .top = top});
}

/* Ends in a tail call, so it leaves no frame on the thread's stack. */
static void *start(void *prepared)
{
    struct thread *thread = prepared;
    void *(*routine)(void *) = thread->routine, *argument = thread->argument;

    thread->argument = NULL;
    follow(thread);
    return routine(argument);
}

static int create(pthread_t *id, const pthread_attr_t *attributes, struct thread *thread)
{
    int status = REAL(pthread_create)(id, attributes, start, thread);

    if (status)
        thread_recycle(thread);
    return status;
}

/* The call is a region if joins are. */
static bool begin_creating(const struct thread *thread, const char *function)
{
    if (thread->is_ours || !wire_parallel_wants(&recorder.settings.parallel, PARALLEL_JOINS))
        return false;
    events_begin(events_name(function, CATEGORY_PTHREAD));
    return true;
}

EXPORT int pthread_create(pthread_t *id, const pthread_attr_t *attributes, void *(*routine)(void *),
                          void *argument)
{
    struct thread *thread = prepare(routine, argument, attributes);

    if (!thread)
        return REAL(pthread_create)(id, attributes, routine, argument);

    bool is_region = begin_creating(thread, "pthread_create");
    /*
     * ASan reports who created a thread, and would see our frames in the caller's place. The price
     * of a tail call is that a failure leaves `thread` unused.
     */
    if (__asan_init && !is_region)
        return REAL(pthread_create)(id, attributes, start, thread);

    int status = create(id, attributes, thread);
    if (is_region)
        events_end();
    return status;
}

/* A library's own, such as TinyCThread's, has other results, and comes back by pthread_create. */
static bool has_glibcs_thrd_create(void)
{
    static _Atomic enum { UNKNOWN, GLIBCS, FOREIGN } whose;

    if (whose == UNKNOWN)
        whose = (void *)REAL(thrd_create) == dlvsym(RTLD_NEXT, "thrd_create", "GLIBC_2.28")
                    ? GLIBCS
                    : FOREIGN;
    return whose == GLIBCS;
}

/* The two kinds of routine differ only in the width of a result that `start` passes along. */
EXPORT int thrd_create(thrd_t *id, thrd_start_t routine, void *argument)
{
    struct thread *thread = has_glibcs_thrd_create()
                                ? prepare((void *(*)(void *))(void *)routine, argument, NULL)
                                : NULL;

    if (!thread)
        return REAL(thrd_create)(id, routine, argument);

    bool is_region = begin_creating(thread, "thrd_create");
    int status = REAL(thrd_create)(id, (thrd_start_t)(void *)start, thread);
    if (is_region)
        events_end();
    if (status != thrd_success)
        thread_recycle(thread);
    return status;
}

EXPORT int pthread_cancel(pthread_t id)
{
    /* A thread that cancels itself may never come back from the call. */
    __attribute__((cleanup(private_signal_reclaim))) int status = 0;

    status = REAL(pthread_cancel)(id);
    return status;
}

int threads_start_ours(void *(*routine)(void *))
{
    struct thread *thread = prepare(routine, NULL, NULL);
    pthread_t id;

    if (!thread)
        return -1;
    thread->is_ours = true;

    uint64_t mask = sys_block_signals();
    int status = create(&id, NULL, thread);
    sys_restore_signals(mask);
    return status ? -status : pthread_detach(id);
}

void threads_claim_new(bool claiming)
{
    local.claims_threads = claiming;
}
