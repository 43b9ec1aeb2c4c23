/* Empties the SDK's buffer, from the first GPU work of a process until the SDK ends. */
#include "plugins/rocm/rocm.h"
#include "runtime/sys.h"

#define FLUSH_PERIOD_NS (300 * NS_PER_MS)
#define EXIT_PATIENCE_NS (5 * NS_PER_S)

enum phase { PHASE_IDLE, PHASE_RUNNING, PHASE_THREADLESS, PHASE_EXITING, PHASE_FLUSHED };

static _Atomic uint32_t phase;

static void flush_last(void)
{
    work_flush();
    runtime->hold_events(false);
    phase = PHASE_FLUSHED;
    sys_futex_wake(&phase);
}

static void *flush_until_exit(void *unused)
{
    while (phase == PHASE_RUNNING) {
        sys_futex_wait(&phase, PHASE_RUNNING, FLUSH_PERIOD_NS);
        work_flush();
    }
    flush_last();
    return unused;
}

void flusher_need(void)
{
    uint32_t idle = PHASE_IDLE;

    if (phase != PHASE_IDLE || !atomic_compare_exchange_strong(&phase, &idle, PHASE_RUNNING))
        return;
    runtime->hold_events(true);
    clock_anchor();
    if (runtime->start_thread(flush_until_exit))
        phase = PHASE_THREADLESS;
}

/* The SDK aborts on a flush after it has ended, so our thread must be done before this returns. */
void flusher_finish(void)
{
    uint64_t deadline = sys_clock_ns(CLOCK_MONOTONIC) + EXIT_PATIENCE_NS;
    uint32_t before = atomic_exchange(&phase, PHASE_EXITING);

    if (before == PHASE_THREADLESS)
        flush_last();
    if (before != PHASE_RUNNING)
        return;
    sys_futex_wake(&phase);
    while (phase != PHASE_FLUSHED && sys_clock_ns(CLOCK_MONOTONIC) < deadline)
        sys_futex_wait(&phase, PHASE_EXITING, FLUSH_PERIOD_NS);
}

void flusher_restart_alone(void)
{
    phase = PHASE_IDLE;
}
