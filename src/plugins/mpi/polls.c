/* A loop of polls becomes one event for each of its calls, however long it spins. */
#include "plugins/mpi/polls.h"

#include <pthread.h>

#include "plugins/mpi/library.h"

#define MOST_SITES 8
/* Some tens of milliseconds, so that a rank which is killed as it spins is seen to spin. */
#define MOST_TICKS_HELD (1ULL << 26)

__thread size_t polls_held;
static __thread __attribute__((tls_model("initial-exec"))) struct poll {
    uint32_t name;
    const void *caller;
    struct repeated_calls calls;
} polls[MOST_SITES];
static pthread_key_t thread_end;
static bool has_key;

void polls_send(void)
{
    for (size_t i = 0; i < polls_held; i++)
        mpi.runtime->repeat(polls[i].name, mpi.runtime->site(polls[i].caller), &polls[i].calls);
    polls_held = 0;
}

static struct poll *find(uint32_t name, const void *caller, uint64_t start_tick)
{
    for (size_t i = 0; i < polls_held; i++)
        if (polls[i].caller == caller && polls[i].name == name)
            return &polls[i];
    if (polls_held == MOST_SITES)
        polls_send();
    if (!polls_held && has_key)
        pthread_setspecific(thread_end, polls);
    polls[polls_held] = (struct poll){name, caller, {.first_tick = start_tick, .least_ticks = UINT64_MAX}};
    return &polls[polls_held++];
}

HOT void polls_add(uint32_t name, const void *caller, uint64_t start_tick)
{
    uint64_t now = mpi.runtime->tick(), ticks = now > start_tick ? now - start_tick : 0;

    if (!mpi.runtime->is_recorded())
        return;

    struct repeated_calls *calls = &find(name, caller, start_tick)->calls;
    calls->count++;
    calls->ticks += ticks;
    calls->least_ticks = MIN(calls->least_ticks, ticks);
    calls->most_ticks = MAX(calls->most_ticks, ticks);
    /* A name below WIRE_NAME_FIRST cannot be kept. */
    if (now - polls[0].calls.first_tick > MOST_TICKS_HELD || name < WIRE_NAME_FIRST)
        polls_send();
}

static void end_thread(void *unused)
{
    (void)unused;
    polls_flush();
}

void polls_start(void)
{
    has_key = !pthread_key_create(&thread_end, end_thread);
}

__attribute__((destructor)) static void end_process(void)
{
    polls_flush();
}
