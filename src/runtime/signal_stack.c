#include "runtime/signal_stack.h"

#include <errno.h>
#include <sys/auxv.h>

#include "runtime/private_signal.h"
#include "runtime/real.h"

#ifndef AT_MINSIGSTKSZ
#define AT_MINSIGSTKSZ 51
#endif

/* What our handler needs below the kernel's frame. */
#define HANDLER_STACK_SIZE (2 * KIB)
/* Below this, a sample on top of one of the program's handlers could overflow its stack. */
#define ROOMY_STACK_SIZE (128 * KIB)

static _Atomic bool has_cramped_stack;
/* The signals whose handlers now hold our signal off. */
static _Atomic uint64_t shielded;

static size_t smallest_usable_size(void)
{
    int saved_errno = errno;
    size_t frame = getauxval(AT_MINSIGSTKSZ);

    errno = saved_errno;
    return (frame ? frame : CPU_SIGNAL_FRAME_SIZE) + HANDLER_STACK_SIZE;
}

static void shield(int signal)
{
    struct cpu_sigaction action = {0};

    if (SYS(SYS_rt_sigaction, signal, NULL, &action, sizeof(action.mask)) ||
        !(action.flags & SA_ONSTACK) || (action.mask & PRIVATE_SIGNAL_BIT))
        return;
    action.mask |= PRIVATE_SIGNAL_BIT;
    shielded |= 1ULL << (signal - 1);
    SYS(SYS_rt_sigaction, signal, &action, NULL, sizeof(action.mask));
}

void signal_stack_install(struct thread *thread)
{
    struct thread_state *state = &thread->state;
    const stack_t ours = {.ss_sp = thread->signal_stack, .ss_size = sizeof(thread->signal_stack)};
    stack_t *theirs = &state->program_signal_stack;

    SYS(SYS_sigaltstack, NULL, theirs);
    state->uses_our_signal_stack = false;
    if ((theirs->ss_flags & SS_DISABLE) || theirs->ss_size < smallest_usable_size())
        state->uses_our_signal_stack = !SYS(SYS_sigaltstack, &ours, NULL);
    else if (theirs->ss_size < ROOMY_STACK_SIZE && !atomic_exchange(&has_cramped_stack, true))
        for (int signal = 1; signal < NSIG; signal++)
            shield(signal);
}

void signal_stack_remove(struct thread *thread)
{
    if (thread->state.uses_our_signal_stack)
        SYS(SYS_sigaltstack, &(stack_t){.ss_flags = SS_DISABLE}, NULL);
    thread->state.uses_our_signal_stack = false;
}

static long replace_stack(struct thread *thread, const stack_t *wanted, stack_t *old)
{
    stack_t before = thread->state.program_signal_stack;
    bool was_ours = thread->state.uses_our_signal_stack;
    uint64_t all = ~0ULL, mask = 0;

    /* The kernel checks the request; no signal may come before we have judged it too. */
    SYS(SYS_rt_sigprocmask, SIG_SETMASK, &all, &mask, sizeof(mask));

    long status = SYS(SYS_sigaltstack, wanted, old);
    if (!status && old && was_ours) {
        before.ss_flags |= before.ss_size ? old->ss_flags & SS_ONSTACK : 0;
        *old = before;
    }
    if (!status && wanted)
        signal_stack_install(thread);
    SYS(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof(mask));
    return status;
}

EXPORT int sigaltstack(const stack_t *wanted, stack_t *old)
{
    struct thread *thread = recorder.settings.sample_period_ns ? local.thread : NULL;
    long status = thread ? replace_stack(thread, wanted, old) : SYS(SYS_sigaltstack, wanted, old);

    if (status)
        errno = (int)-status;
    return status ? -1 : 0;
}

EXPORT int sigaction(int signal, const struct sigaction *action, struct sigaction *old)
{
    int status = REAL(sigaction)(signal, action, old);

    if (status || !has_cramped_stack || signal < 1 || signal >= NSIG)
        return status;

    uint64_t bit = 1ULL << (signal - 1);
    if (old && (shielded & bit))
        old->sa_mask.__val[0] &= ~PRIVATE_SIGNAL_BIT;
    if (action) {
        shielded &= ~bit;
        shield(signal);
    }
    return 0;
}
