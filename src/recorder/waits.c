#include "recorder/waits.h"

/* Less than this is carried forward: the two clocks are not read at the same instant. */
#define SMALLEST_LOOSE_WAIT_NS (200 * (int64_t)NS_PER_US)
/* Two years. A reading of a thread's CPU clock past this is damage, and would overflow the sums. */
#define MOST_CPU_NS (1ULL << 56)

static void charge(struct session *session, struct thread *thread, uint64_t tick, uint32_t stack,
                   uint32_t flags, int64_t ns)
{
    if (ns <= 0)
        return;
    if (session_wants_sample(session, thread, tick))
        WRITER_EVENT(&session->writer, thread->track, EVENT_SAMPLE, tick, [SAMPLE_STACK] = stack,
                     [SAMPLE_WEIGHT_NS] = (uint64_t)ns, [SAMPLE_FLAGS] = flags | SAMPLE_WAITING);
    thread->waits.charged_ns += ns;
}

static uint64_t paused_ticks(const struct thread *thread, uint64_t from, uint64_t to)
{
    uint64_t paused = thread->process->slot->paused_tick,
             resumed = thread->process->slot->resumed_tick;
    uint64_t start = MAX(paused, from), end = resumed < paused ? to : MIN(resumed, to);

    return paused && end > start ? end - start : 0;
}

static int64_t recorded_ns(const struct session *session, const struct thread *thread,
                           uint64_t from, uint64_t to)
{
    if (to <= from)
        return 0;
    return (int64_t)timebase_ns(&session->timebase, to - from - paused_ticks(thread, from, to));
}

static void charge_call(struct session *session, struct thread *thread, uint64_t tick, int64_t most)
{
    struct wait_account *account = &thread->waits;

    if (!account->call_count || tick <= account->call_tick)
        return;

    int64_t ns = recorded_ns(session, thread, account->call_tick, tick);
    const struct blocking_call *call = &account->calls[account->call_count - 1];
    charge(session, thread, tick, call->stack, call->flags, MIN(ns, most));
    account->call_tick = tick;
}

static void charge_loose(struct session *session, struct thread *thread, uint64_t tick, int64_t ns)
{
    if (ns >= SMALLEST_LOOSE_WAIT_NS)
        charge(session, thread, tick, catalog_special_stack(&session->catalog, FRAME_OFF_CPU), 0,
               ns);
}

static void settle(struct session *session, struct thread *thread, uint64_t tick, uint64_t cpu_ns)
{
    struct wait_account *account = &thread->waits;

    if (tick <= account->tick || cpu_ns < account->cpu_ns || cpu_ns > MOST_CPU_NS)
        return;

    int64_t off_cpu =
        recorded_ns(session, thread, account->tick, tick) - (int64_t)(cpu_ns - account->cpu_ns);
    /* How much of the CPU time fell in the pause is not known. */
    bool spans_pause = paused_ticks(thread, account->tick, tick) > 0;
    charge_call(session, thread, tick, spans_pause ? INT64_MAX : off_cpu - account->charged_ns);
    charge_loose(session, thread, tick, off_cpu - account->charged_ns);
    account->charged_ns = spans_pause ? 0 : account->charged_ns - off_cpu;
    account->tick = tick;
    account->cpu_ns = cpu_ns;
}

/* longjmp and cancellation leave a call without its end. */
static void forget_abandoned_calls(const struct session *session, struct wait_account *account,
                                   uint32_t stack)
{
    while (account->call_count &&
           !catalog_stack_is_inside(&session->catalog, stack,
                                    account->calls[account->call_count - 1].stack))
        account->call_count--;
}

void waits_see_sample(struct session *session, struct thread *thread,
                      const struct pending_sample *sample)
{
    settle(session, thread, sample->tick, sample->sample.cpu_ns);
    forget_abandoned_calls(session, &thread->waits, sample->stack);
}

void waits_begin_call(struct session *session, struct thread *thread, uint64_t tick, uint32_t stack,
                      uint32_t flags)
{
    struct wait_account *account = &thread->waits;

    charge_call(session, thread, tick, INT64_MAX);
    forget_abandoned_calls(session, account, stack);
    if (account->call_count == ARRAY_SIZE(account->calls) ||
        (account->call_count && account->calls[account->call_count - 1].stack == stack))
        account->call_count--;
    account->calls[account->call_count++] = (struct blocking_call){stack, flags};
    account->call_tick = tick;
}

void waits_end_call(struct session *session, struct thread *thread, uint64_t tick, uint64_t cpu_ns)
{
    if (cpu_ns)
        settle(session, thread, tick, cpu_ns);
    thread->waits.call_count -= thread->waits.call_count > 0;
    thread->waits.call_tick = tick;
}

/* A thread that had been running for longer than this would have sent a sample. */
static int64_t unseen_cpu_ns(const struct session *session)
{
    return (int64_t)(session->wire.sample_period_ns + 2 * session->wire.kernel_tick_ns);
}

void waits_catch_up(struct session *session, struct thread *thread, uint64_t tick)
{
    if (recorded_ns(session, thread, thread->waits.call_tick, tick) > 4 * unseen_cpu_ns(session))
        charge_call(session, thread, tick, INT64_MAX);
}

void waits_end_thread(struct session *session, struct thread *thread, uint64_t tick)
{
    charge_call(session, thread, tick, INT64_MAX);
    charge_loose(session, thread, tick,
                 recorded_ns(session, thread, thread->waits.tick, tick) - thread->waits.charged_ns -
                     unseen_cpu_ns(session));
}
