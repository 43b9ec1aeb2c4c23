#include "recorder/cost.h"

#include <signal.h>

#include "recorder/session.h"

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

static int compare_calls(const void *a, const void *b)
{
    return COMPARE(((const struct trial_call *)a)->whole, ((const struct trial_call *)b)->whole);
}

/* The slowest calls met a page fault or an interrupt. A mean, since a clock may be coarse. */
static void end_trial(struct session *session, struct probe_trial *trial)
{
    size_t count = trial->calls.count * 3 / 4;
    struct call_cost cost = {0};

    vec_sort(&trial->calls, compare_calls);
    for (size_t i = 0; i < count; i++) {
        cost.inside += (double)trial->calls.items[i].inside / (double)count;
        cost.whole += (double)trial->calls.items[i].whole / (double)count;
    }
    vec_free(&trial->calls);
    if (session->probe_cost.whole && session->probe_cost.whole <= cost.whole)
        return;
    session->probe_cost = cost;

    double ps_per_tick = 1000 * session->timebase.ns_per_tick;
    WRITER_RECORD(&session->writer,
                  RECORD_PROBE_COST, [PROBE_COST_INSIDE_PS] = (uint64_t)(cost.inside * ps_per_tick),
                  [PROBE_COST_OUTSIDE_PS] = (uint64_t)((cost.whole - cost.inside) * ps_per_tick));
}

void cost_see_trial(struct session *session, struct thread *thread, enum wire_kind kind)
{
    struct probe_trial *trial = &thread->trial;

    if (kind == WIRE_RETURN) {
        trial->return_tick = thread->last_tick;
        return;
    }
    if (trial->call_tick && trial->return_tick >= trial->call_tick)
        vec_push(&trial->calls, (struct trial_call){trial->return_tick - trial->call_tick,
                                                    thread->last_tick - trial->call_tick});
    trial->call_tick = thread->last_tick;
    if (trial->calls.count == WIRE_TRIAL_CALLS)
        end_trial(session, trial);
}

double cost_of_probe_ticks(const struct session *session)
{
    return session->probe_cost.whole / 2;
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
                        (double)(session->event_count - session->probe_event_count) * event_ticks +
                        (double)session->probe_event_count * cost_of_probe_ticks(session));
    return timebase_ns(&session->timebase, ticks);
}
