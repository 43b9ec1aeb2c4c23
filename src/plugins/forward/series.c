#include "plugins/forward/series.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>

/* A loop may take turns at several functions. */
#define SERIES 8
/* About a twentieth of a second, which is all that a killed process loses. */
#define LONGEST_SERIES_TICKS (1ULL << 27)

/* glibc's destructors of thread-local objects, which also run in the thread that calls exit. */
int at_thread_exit(void (*run)(void *), void *argument,
                   void *in_library) __asm__("__cxa_thread_atexit_impl");

__thread __attribute__((tls_model("initial-exec"))) size_t series_count;
static __thread __attribute__((tls_model("initial-exec"))) struct {
    struct series {
        struct poll poll;
        struct repeated_calls calls;
    } series[SERIES];
    bool sends_at_exit;
} thread;

void series_send(const struct sonde_runtime *runtime)
{
    for (const struct series *one = thread.series; one < thread.series + series_count; one++) {
        uint64_t site = runtime->site(one->poll.caller);

        runtime->repeat(runtime->name(one->poll.function, one->poll.category), site, &one->calls);
    }
    series_count = 0;
}

static void send_at_exit(void *unused)
{
    const struct sonde_runtime *runtime = sonde_runtime(WIRE_VERSION);

    (void)unused;
    if (runtime)
        series_send(runtime);
}

static void forget_parents_polls(void)
{
    series_count = 0;
}

static void prepare_thread(void)
{
    static _Atomic bool follows_forks;
    int saved_errno = errno;

    thread.sends_at_exit = true;
    at_thread_exit(send_at_exit, NULL, (void *)&follows_forks);
    if (!atomic_exchange(&follows_forks, true))
        pthread_atfork(NULL, NULL, forget_parents_polls);
    errno = saved_errno;
}

static struct repeated_calls *calls_of(const struct sonde_runtime *runtime, struct poll poll,
                                       uint64_t start_tick)
{
    for (struct series *one = thread.series; one < thread.series + series_count; one++)
        if (one->poll.function == poll.function && one->poll.caller == poll.caller)
            return &one->calls;
    if (unlikely(!thread.sends_at_exit))
        prepare_thread();
    if (series_count == SERIES)
        series_send(runtime);
    thread.series[series_count] =
        (struct series){poll, {.first_tick = start_tick, .least_ticks = UINT64_MAX}};
    return &thread.series[series_count++].calls;
}

void series_add(const struct sonde_runtime *runtime, struct poll poll, uint64_t start_tick,
                uint64_t end_tick)
{
    struct repeated_calls *calls = calls_of(runtime, poll, start_tick);
    uint64_t ticks = end_tick > start_tick ? end_tick - start_tick : 0;

    calls->count++;
    calls->ticks += ticks;
    calls->least_ticks = MIN(calls->least_ticks, ticks);
    calls->most_ticks = MAX(calls->most_ticks, ticks);
    if (end_tick - thread.series[0].calls.first_tick > LONGEST_SERIES_TICKS)
        series_send(runtime);
}
