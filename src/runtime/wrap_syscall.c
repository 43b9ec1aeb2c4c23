/* System calls that matter to us, whether they come through syscall() or their own functions. */
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdarg.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "runtime/delays.h"
#include "runtime/events.h"
#include "runtime/private_signal.h"
#include "runtime/process.h"
#include "runtime/real.h"
#include "runtime/sampler.h"
#include "runtime/sandbox.h"
#include "runtime/wrap_exec.h"

static long with_errno(long result)
{
    if (result >= 0)
        return result;
    errno = (int)-result;
    return -1;
}

static long set_limit(long pid, long resource, const struct rlimit *limit, void *old)
{
    /* A child of vfork has limits of its own, but its parent's samplers. */
    if (resource == RLIMIT_SIGPENDING && recorder.pid == SYS(SYS_getpid) &&
        (!pid || pid == recorder.pid) && sys_is_readable((uintptr_t)limit))
        sampler_heed_signal_limit(limit->rlim_cur);
    return with_errno(SYS(SYS_prlimit64, pid, resource, limit, old));
}

#define WRAP_LIMITS(suffix) \
    EXPORT int setrlimit##suffix(__rlimit_resource_t resource, const struct rlimit##suffix *limit) \
    { \
        return (int)set_limit(0, resource, (const void *)limit, NULL); \
    } \
    EXPORT int prlimit##suffix(pid_t pid, enum __rlimit_resource resource, \
                               const struct rlimit##suffix *limit, struct rlimit##suffix *old) \
    { \
        return (int)set_limit(pid, resource, (const void *)limit, old); \
    }

WRAP_LIMITS()
WRAP_LIMITS(64)

static long pass(long number, const long a[6])
{
    /* Sanitizers and allocators make system calls before dlsym can be used. */
    if (!recorder.control) {
        long result = cpu_syscall(number, a[0], a[1], a[2], a[3], a[4], a[5]);

        return (unsigned long)result > -4096UL ? with_errno(result) : result;
    }
    return REAL(syscall)(number, a[0], a[1], a[2], a[3], a[4], a[5]);
}

/* The locks of Rust and of C++20 sleep this way. */
static long futex(const long a[6])
{
    int operation = (int)a[1] & FUTEX_CMD_MASK;
    bool is_sampled = recorder.settings.sample_waits;

    if (operation != FUTEX_WAIT && operation != FUTEX_WAIT_BITSET) {
        delays_pay();
        return pass(SYS_futex, a);
    }
    delays_begin_wait();

    uint64_t began = is_sampled ? events_wait_begin(REAL(syscall)) : 0;
    long result = pass(SYS_futex, a);
    if (is_sampled)
        events_wait_end(began);
    delays_end_wait(result == 0);
    return result;
}

static long fork_raw(long number, const long a[6])
{
    long result = pass(number, a);

    if (result == 0 && recorder.control)
        process_start();
    return result;
}

EXPORT int prctl(int option, ...)
{
    long a[6] = {option};
    va_list arguments;

    va_start(arguments, option);
    for (size_t i = 1; i < 5; i++)
        a[i] = va_arg(arguments, long);
    va_end(arguments);
    sandbox_before_prctl(a);
    return (int)(recorder.control ? REAL(prctl)(option, a[1], a[2], a[3], a[4])
                                  : pass(SYS_prctl, a));
}

EXPORT long syscall(long number, ...)
{
    bool samples = thread_if_sampled();
    long a[6];
    va_list arguments;

    va_start(arguments, number);
    for (size_t i = 0; i < ARRAY_SIZE(a); i++)
        a[i] = va_arg(arguments, long);
    va_end(arguments);

    switch (number) {
    case SYS_futex:
        return futex(a);
    case SYS_execve:
        return exec_run((struct exec_target){.folder = AT_FDCWD, .path = (char *)a[0]},
                        (char **)a[1], (char **)a[2]);
    case SYS_execveat:
        return exec_run((struct exec_target){(int)a[0], (char *)a[1], .flags = (int)a[4]},
                        (char **)a[2], (char **)a[3]);
    case SYS_fork:
        return fork_raw(number, a);
    case SYS_clone:
        return a[0] & CLONE_VM ? pass(number, a) : fork_raw(number, a);
    case SYS_setrlimit:
        return set_limit(0, (int)a[0], (void *)a[1], NULL);
    case SYS_prlimit64:
        return set_limit((int)a[0], (int)a[1], (void *)a[2], (void *)a[3]);
    case SYS_prctl:
        sandbox_before_prctl(a);
        break;
    case SYS_seccomp:
        sandbox_before_seccomp(a);
        break;
    case SYS_sigaltstack:
        return samples ? sigaltstack((void *)a[0], (void *)a[1]) : pass(number, a);
    case SYS_rt_sigaction:
        if ((int)a[0] != PRIVATE_SIGNAL || a[3] != sizeof(uint64_t))
            break;
        return with_errno(private_signal_set_action((void *)a[1], (void *)a[2]));
    case SYS_rt_sigprocmask:
        if (!samples || a[3] != sizeof(uint64_t))
            break;
        return with_errno(private_signal_set_mask((int)a[0], (void *)a[1], (void *)a[2],
                                                  &local.thread->state.blocks_our_signal));
    default:
        break;
    }
    return pass(number, a);
}
