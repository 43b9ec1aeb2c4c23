#include "recorder/cost.h"

#include <signal.h>

#define ROUNDS 5
#define TICKS_IN_A_ROUND 64

static void ignore(int signal)
{
    (void)signal;
}

static void send_signal(const struct session *session)
{
    (void)session;
    raise(SIGUSR1);
}

static void read_ticks(const struct session *session)
{
    for (int i = 0; i < TICKS_IN_A_ROUND; i++)
        session_tick(session);
}

static double least_ticks(const struct session *session, void (*work)(const struct session *))
{
    uint64_t least = UINT64_MAX;

    for (int round = 0; round < ROUNDS; round++) {
        uint64_t began = session_tick(session);

        work(session);

        uint64_t ticks = session_tick(session) - began;
        least = MIN(least, ticks);
    }
    return (double)least;
}

uint64_t cost_so_far_ns(const struct session *session)
{
    static double signal_ticks, event_ticks;
    uint64_t ticks = session->cost_ticks;

    if (signal_ticks == 0) {
        sigset_t ours;

        sigemptyset(&ours);
        sigaddset(&ours, SIGUSR1);
        signal(SIGUSR1, ignore);
        pthread_sigmask(SIG_UNBLOCK, &ours, NULL);
        signal_ticks = least_ticks(session, send_signal);
        event_ticks = least_ticks(session, read_ticks) / TICKS_IN_A_ROUND;
    }
    vec_each (thread, &session->threads)
        ticks += *thread ? (*thread)->slot->cost_ticks : 0;
    ticks += (uint64_t)((double)session->sample_count * signal_ticks +
                        (double)session->event_count * event_ticks);
    return timebase_ns(&session->timebase, ticks);
}
