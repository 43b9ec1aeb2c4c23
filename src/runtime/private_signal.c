#include "runtime/private_signal.h"

#include <errno.h>

static bool (*take_sample)(const siginfo_t *, const ucontext_t *);
static struct cpu_sigaction displaced;

static long set_action(const struct cpu_sigaction *action, struct cpu_sigaction *old)
{
    return SYS(SYS_rt_sigaction, PRIVATE_SIGNAL, action, old, sizeof(action->mask));
}

static long set_mask(long how, const void *mask, uint64_t *old)
{
    return SYS(SYS_rt_sigprocmask, how, mask, old, sizeof(*old));
}

static void pass_on(siginfo_t *info, ucontext_t *context)
{
    if ((void *)displaced.handler == (void *)SIG_IGN)
        return;
    if (!displaced.handler) {
        set_action(&displaced, NULL);
        SYS(SYS_tgkill, SYS(SYS_getpid), SYS(SYS_gettid), PRIVATE_SIGNAL);
        return;
    }
    /* Cancellation does not return, so the thread must have its own mask back first. */
    set_mask(SIG_SETMASK, &context->uc_sigmask, NULL);
    displaced.handler(PRIVATE_SIGNAL, info, context);
}

static HOT void handle(int signal, siginfo_t *info, void *context)
{
    (void)signal;
    if (!take_sample(info, context))
        pass_on(info, context);
}

void private_signal_reclaim(const int *unused)
{
    /* With every signal held off, no handler can jump out of a half-written sample. */
    const struct cpu_sigaction ours = {
        .handler = handle,
        .flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART | CPU_SA_RESTORER,
        .restorer = cpu_signal_return,
        .mask = ~0ULL,
    };
    struct cpu_sigaction present = {0};

    (void)unused;
    if (!take_sample || set_action(NULL, &present) || present.handler == handle)
        return;
    displaced = present;
    set_action(&ours, NULL);
}

void private_signal_install(bool (*sample)(const siginfo_t *, const ucontext_t *))
{
    take_sample = sample;
    private_signal_reclaim(NULL);
}

void private_signal_unblock(void)
{
    set_mask(SIG_UNBLOCK, &(uint64_t){PRIVATE_SIGNAL_BIT}, NULL);
}

long private_signal_set_action(const struct cpu_sigaction *action, struct cpu_sigaction *old)
{
    struct cpu_sigaction before = displaced;

    if (!take_sample)
        return set_action(action, old);
    if (action && !sys_is_readable((uintptr_t)action))
        return -EFAULT;
    if (action)
        displaced = *action;

    long status = set_action(NULL, old);
    if (!status && old)
        *old = before;
    return status;
}

long private_signal_set_mask(long how, const uint64_t *mask, uint64_t *old, bool *blocked)
{
    if (mask && !sys_is_readable((uintptr_t)mask))
        return -EFAULT;

    uint64_t asked = mask ? *mask : 0, without_ours = asked & ~PRIVATE_SIGNAL_BIT;
    long status = set_mask(how, mask ? &without_ours : NULL, old);
    if (status)
        return status;
    if (old && *blocked)
        *old |= PRIVATE_SIGNAL_BIT;
    if (mask && (how == SIG_SETMASK || asked != without_ours))
        *blocked = how != SIG_UNBLOCK && asked != without_ours;
    return 0;
}
