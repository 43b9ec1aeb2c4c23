#include "runtime/delays.h"

#include "runtime/link.h"
#include "runtime/private_signal.h"

/* A sleep ends late by the timer's slack and the time to wake, so its last part is spun. */
#define FIRST_LATENESS_NS (80 * NS_PER_US)
#define MOST_LATENESS_NS (250 * NS_PER_US)
#define LATENESS_STEP_NS (2 * NS_PER_US)

static _Atomic uint64_t lateness_ns = FIRST_LATENESS_NS;

static struct thread_delays *own_delays(void)
{
    struct thread *thread = local.thread;

    return recorder.settings.counts_progress && thread && !thread->is_ours ? &thread->state.delays
                                                                           : NULL;
}

/* Settles where three sleeps in four are less late. */
static void learn_lateness(uint64_t expected_ns, bool was_later)
{
    lateness_ns = was_later ? MIN(expected_ns + 3 * LATENESS_STEP_NS, MOST_LATENESS_NS)
                            : MAX(expected_ns, 2 * LATENESS_STEP_NS) - LATENESS_STEP_NS;
}

/* The clock is the kernel's own, since a program may fake the C library's. */
static uint64_t pause_for(uint64_t ns)
{
    if (gate_state() == GATE_SHUT || link_is_closed())
        return 0;

    uint64_t began = sys_clock_ns(CLOCK_MONOTONIC), now = began, lateness = lateness_ns;
    if (ns > lateness) {
        struct timespec until = timespec_of_ns(began + ns - lateness);

        SYS(SYS_clock_nanosleep, CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
        now = sys_clock_ns(CLOCK_MONOTONIC);
        learn_lateness(lateness, now - began > ns);
    }
    while (began && now - began < ns)
        now = sys_clock_ns(CLOCK_MONOTONIC);
    return now - began;
}

void delays_begin_thread(struct thread *thread)
{
    if (recorder.settings.counts_progress)
        delay_account_credit(&thread->state.delays.account, &recorder.control->causal);
}

void delays_take_sample(struct thread *thread, uint64_t weight_ns)
{
    struct thread_delays *delays = &thread->state.delays;
    struct wire_causal *causal = &recorder.control->causal;
    uint64_t ours_ns = MIN(weight_ns, delays->pause_cpu_ns);

    delays->pause_cpu_ns -= ours_ns;
    if (delays->is_idle || delays->is_pausing)
        return;
    delay_account_charge(&delays->account, causal, thread->in_handler.frames,
                         thread->in_handler.frame_count, weight_ns - ours_ns);
    if (delays->is_waiting || !delay_account_owes(&delays->account, causal))
        return;

    uint64_t cpu_ns = sys_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    delay_account_pay(&delays->account, causal, 1, pause_for);
    delays->pause_cpu_ns += sys_clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
}

void delays_pay(void)
{
    struct thread_delays *delays = own_delays();

    if (!delays)
        return;
    /* A wait may have been left by a longjmp. */
    delays->is_waiting = false;
    if (delays->is_idle || gate_state() == GATE_SHUT ||
        !delay_account_owes(&delays->account, &recorder.control->causal))
        return;

    /* No handler runs in a pause, nor jumps out of one. A sample that was held back is dropped. */
    uint64_t mask = sys_block_signals();
    delays->is_pausing = true;
    delay_account_pay(&delays->account, &recorder.control->causal, DELAY_ROUNDS_BEFORE_WAKING,
                      pause_for);
    sys_restore_signals(mask | ~PRIVATE_SIGNAL_BIT);
    delays->is_pausing = false;
    sys_restore_signals(mask);
}

void delays_begin_wait(void)
{
    struct thread_delays *delays = own_delays();

    if (!delays)
        return;
    delays_pay();
    delays->is_waiting = true;
}

void delays_end_wait(bool was_woken)
{
    struct thread_delays *delays = own_delays();

    if (!delays)
        return;
    if (was_woken)
        delay_account_credit(&delays->account, &recorder.control->causal);
    delays->is_waiting = false;
    if (!was_woken)
        delays_pay();
}

bool delays_set_idle(bool is_idle)
{
    struct thread_delays *delays = own_delays();

    if (!delays)
        return false;

    bool was_idle = delays->is_idle;
    if (was_idle)
        delay_account_credit(&delays->account, &recorder.control->causal);
    else
        delays_pay();
    delays->is_idle = is_idle;
    return was_idle;
}
