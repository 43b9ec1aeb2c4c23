/* Adds up a thread's polls, so that a busy loop makes a few events a second. */
#include <errno.h>
#include <pthread.h>

#include "plugins/forward/forward.h"

/* A loop may take turns at several functions. */
#define SERIES 8
/* About a twentieth of a second, which is all that a killed process loses. */
#define LONGEST_SERIES_TICKS (1ULL << 27)

/* glibc's destructors of thread-local objects, which also run in the thread that calls exit. */
int at_thread_exit(void (*run)(void *), void *argument,
                   void *in_library) __asm__("__cxa_thread_atexit_impl");

static FORWARD_TLS struct series {
    struct wrapped *function;
    const void *caller;
    struct repeated_calls calls;
} series[SERIES];
static FORWARD_TLS size_t series_count;
static FORWARD_TLS uint64_t callback_tick;
static FORWARD_TLS bool is_polling, flushes_at_exit;

static void send_series(const struct sonde_runtime *runtime)
{
    for (size_t i = 0; i < series_count; i++) {
        uint64_t site = runtime->site(series[i].caller);

        runtime->repeat(forward_name(runtime, series[i].function), site, &series[i].calls);
    }
    series_count = 0;
}

void polls_flush(void)
{
    const struct sonde_runtime *runtime =
        series_count || is_polling ? sonde_runtime(WIRE_VERSION) : NULL;

    if (!runtime)
        return;
    /* A callback's call has a region of its own, so the poll around it is timed up to here. */
    if (is_polling && !callback_tick)
        callback_tick = runtime->tick();
    send_series(runtime);
}

static void flush_at_exit(void *unused)
{
    (void)unused;
    polls_flush();
}

static void forget_parents_polls(void)
{
    series_count = 0;
}

static void prepare_thread(void)
{
    static _Atomic bool follows_forks;
    int saved_errno = errno;

    flushes_at_exit = true;
    at_thread_exit(flush_at_exit, NULL, (void *)&follows_forks);
    if (!atomic_exchange(&follows_forks, true))
        pthread_atfork(NULL, NULL, forget_parents_polls);
    errno = saved_errno;
}

static struct repeated_calls *calls_of(const struct sonde_runtime *runtime, const struct call *call,
                                       uint64_t start)
{
    for (size_t i = 0; i < series_count; i++)
        if (series[i].function == call->function && series[i].caller == call->caller)
            return &series[i].calls;
    if (series_count == SERIES)
        send_series(runtime);
    series[series_count] = (struct series){
        call->function, call->caller, {.first_tick = start, .least_ticks = UINT64_MAX}};
    return &series[series_count++].calls;
}

struct result polls_forward(const struct sonde_runtime *runtime, const struct call *call,
                            bool is_zero_success)
{
    if (is_polling || !runtime->is_recorded())
        return forward_with_callbacks(call);
    if (unlikely(!flushes_at_exit))
        prepare_thread();
    is_polling = true;
    callback_tick = 0;

    uint64_t start = runtime->tick();
    struct result result = forward_with_callbacks(call);
    uint64_t end = callback_tick ? callback_tick : runtime->tick();
    struct repeated_calls *calls = calls_of(runtime, call, start);

    is_polling = false;
    calls->count++;
    calls->ticks += end - start;
    calls->least_ticks = MIN(calls->least_ticks, end - start);
    calls->most_ticks = MAX(calls->most_ticks, end - start);
    if (((int)result.word != 0) != is_zero_success ||
        end - series[0].calls.first_tick > LONGEST_SERIES_TICKS)
        send_series(runtime);
    return result;
}
