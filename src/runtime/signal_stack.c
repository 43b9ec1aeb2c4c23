#include "runtime/signal_stack.h"

#include <errno.h>
#include <sys/auxv.h>

#include "runtime/private_signal.h"
#include "runtime/probes.h"
#include "runtime/real.h"

#ifndef AT_MINSIGSTKSZ
#define AT_MINSIGSTKSZ 51
#endif

/* What our handler needs below the kernel's frame. */
#define HANDLER_STACK_SIZE (2 * KIB)
/* What one of the program's handlers is allowed for, when a sample lands on top of it. */
#define THEIR_HANDLER_SIZE (8 * KIB)

static _Atomic bool has_cramped_stack;
/* The signals whose handlers now hold our signal off. */
static _Atomic uint64_t shielded;

static size_t room_for_a_sample(void)
{
    int saved_errno = errno;
    size_t frame = getauxval(AT_MINSIGSTKSZ);

    errno = saved_errno;
    return (frame ? frame : CPU_SIGNAL_FRAME_SIZE) + HANDLER_STACK_SIZE;
}

/* SA_NODEFER marks a handler that leaves by longjmp, after which ours would stay blocked. */
static void shield(int signal)
{
    struct cpu_sigaction action = {0};

    if (SYS(SYS_rt_sigaction, signal, NULL, &action, sizeof(action.mask)) ||
        (action.flags & (SA_ONSTACK | SA_NODEFER)) != SA_ONSTACK ||
        (action.mask & PRIVATE_SIGNAL_BIT))
        return;
    action.mask |= PRIVATE_SIGNAL_BIT;
    shielded |= 1ULL << (signal - 1);
    SYS(SYS_rt_sigaction, signal, &action, NULL, sizeof(action.mask));
}

/* The recorder tells the calls of a handler from others by where their stack is. */
static void publish(struct thread_state *state, const stack_t *stack)
{
    state->signal_stack =
        stack->ss_flags & SS_DISABLE ? 0 : wire_stack((uintptr_t)stack->ss_sp, stack->ss_size);
    if (probes_are_active)
        probes_hint(WIRE_SIGNAL_STACK, state->signal_stack);
    else if (gate_state() == GATE_OPEN || gate_state() == GATE_PAUSED)
        state->slot->signal_stack = state->signal_stack;
}

void signal_stack_install(struct thread *thread)
{
    struct thread_state *state = &thread->state;
    stack_t *theirs = &state->program_signal_stack;
    size_t sample_size = room_for_a_sample();

    SYS(SYS_sigaltstack, NULL, theirs);
    state->uses_our_signal_stack = false;
    if ((theirs->ss_flags & SS_DISABLE) || theirs->ss_size < sample_size)
        state->uses_our_signal_stack = !SYS(SYS_sigaltstack, &thread->signal_stack, NULL);
    else if (theirs->ss_size < 2 * sample_size + THEIR_HANDLER_SIZE &&
             !atomic_exchange(&has_cramped_stack, true))
        for (int signal = 1; signal < NSIG; signal++)
            shield(signal);
    publish(state, state->uses_our_signal_stack ? &thread->signal_stack : theirs);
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
    /* The kernel checks the request; no signal may come before we have judged it too. */
    uint64_t mask = sys_block_signals();
    long status = SYS(SYS_sigaltstack, wanted, old);

    if (!status && old && was_ours) {
        before.ss_flags |= before.ss_size ? old->ss_flags & SS_ONSTACK : 0;
        *old = before;
    }
    if (!status && wanted)
        signal_stack_install(thread);
    sys_restore_signals(mask);
    return status;
}

EXPORT int sigaltstack(const stack_t *wanted, stack_t *old)
{
    struct thread *thread = thread_if_sampled();
    long status = thread ? replace_stack(thread, wanted, old) : SYS(SYS_sigaltstack, wanted, old);

    if (!status && wanted && !thread && local.thread)
        publish(&local.thread->state, wanted);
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

/* A handler that left by longjmp unblocks its own signal afterwards, and ours must go with it. */
static int after_mask_change(int status, int how, const sigset_t *set)
{
    if (!status && set && how == SIG_UNBLOCK && (shielded & set->__val[0]))
        private_signal_unblock();
    return status;
}

EXPORT int sigprocmask(int how, const sigset_t *set, sigset_t *old)
{
    return after_mask_change(REAL(sigprocmask)(how, set, old), how, set);
}

EXPORT int pthread_sigmask(int how, const sigset_t *set, sigset_t *old)
{
    return after_mask_change(REAL(pthread_sigmask)(how, set, old), how, set);
}
