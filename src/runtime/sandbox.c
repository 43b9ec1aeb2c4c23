#include "runtime/sandbox.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>

#include "runtime/events.h"
#include "runtime/process.h"

/* What the runtime may call once it has started, and what it calls to start after an exec. */
static const int our_calls[] = {
    SYS_clock_gettime, SYS_close,       SYS_faccessat,    SYS_futex,          SYS_getcwd,
    SYS_geteuid,       SYS_getgid,      SYS_getpid,       SYS_getppid,        SYS_getrusage,
    SYS_gettid,        SYS_getuid,      SYS_madvise,      SYS_mmap,           SYS_mprotect,
    SYS_munmap,        SYS_newfstatat,  SYS_openat,       SYS_prctl,          SYS_pread64,
    SYS_prlimit64,     SYS_readlinkat,  SYS_rt_sigaction, SYS_rt_sigprocmask, SYS_shmat,
    SYS_shmctl,        SYS_sigaltstack, SYS_timer_create, SYS_timer_delete,   SYS_timer_settime,
    SYS_fgetxattr,     SYS_read,        SYS_shmdt,
};
static const int perf_calls[] = {SYS_clone, SYS_close_range, SYS_unshare, SYS_perf_event_open,
                                 SYS_fcntl, SYS_ioctl,       SYS_exit};
static const int causal_calls[] = {SYS_clock_nanosleep};

static bool holds(unsigned test, uint32_t value, uint32_t operand)
{
    return test == BPF_JEQ   ? value == operand
           : test == BPF_JGT ? value > operand
           : test == BPF_JGE ? value >= operand
                             : (value & operand) != 0;
}

/* Runs the filter for a call whose arguments are 0. What it cannot follow counts as a kill. */
static uint32_t verdict_on(const struct sock_filter *filter, size_t length, int call)
{
    uint32_t value = 0;

    for (size_t at = 0; at < length; at++) {
        const struct sock_filter *step = &filter[at];

        if (step->code == (BPF_LD | BPF_W | BPF_ABS))
            value = step->k == offsetof(struct seccomp_data, nr)     ? (uint32_t)call
                    : step->k == offsetof(struct seccomp_data, arch) ? CPU_AUDIT_ARCH
                                                                     : 0;
        else if (step->code == (BPF_ALU | BPF_AND | BPF_K))
            value &= step->k;
        else if (step->code == (BPF_JMP | BPF_JA))
            at += step->k;
        else if (BPF_CLASS(step->code) == BPF_JMP && BPF_SRC(step->code) == BPF_K)
            at += holds(BPF_OP(step->code), value, step->k) ? step->jt : step->jf;
        else
            return step->code == (BPF_RET | BPF_K) ? step->k & SECCOMP_RET_ACTION_FULL
                                                   : SECCOMP_RET_KILL;
    }
    return SECCOMP_RET_KILL;
}

static bool spares(const struct sock_filter *filter, size_t length, const int calls[], size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint32_t verdict = verdict_on(filter, length, calls[i]);

        if (verdict != SECCOMP_RET_ALLOW && verdict != SECCOMP_RET_LOG &&
            verdict != SECCOMP_RET_ERRNO)
            return false;
    }
    return true;
}

static bool spares_us(const struct sock_filter *filter, size_t length)
{
    const struct wire_settings *settings = &recorder.settings;
    bool uses_perf = settings->sample_period_ns < settings->kernel_tick_ns ||
                     settings->counters.count || settings->counters.overflow_period ||
                     settings->region_measures;

    return verdict_on(filter, length, SYS_rt_sigreturn) == SECCOMP_RET_ALLOW &&
           spares(filter, length, our_calls, ARRAY_SIZE(our_calls)) &&
           spares(filter, length, perf_calls, uses_perf ? ARRAY_SIZE(perf_calls) : 0) &&
           spares(filter, length, causal_calls,
                  settings->counts_progress ? ARRAY_SIZE(causal_calls) : 0);
}

static void withdraw(void)
{
    events_note(true, "the rest of a sandboxed process",
                "it forbade itself system calls or the clock that Sonde needs",
                "turn its sandbox off while profiling");
    process_withdraw();
}

static void before_filter(const struct sock_fprog *program)
{
    if (process_is_followed() && sys_is_readable((uintptr_t)program) &&
        sys_is_readable((uintptr_t)program->filter) && !spares_us(program->filter, program->len))
        withdraw();
}

void sandbox_before_prctl(const long arguments[])
{
    int option = (int)arguments[0];

    if (option == PR_SET_SECCOMP && (int)arguments[1] == SECCOMP_MODE_FILTER)
        before_filter((const void *)arguments[2]);
    else if ((option == PR_SET_SECCOMP && (int)arguments[1] == SECCOMP_MODE_STRICT) ||
             (option == PR_SET_TSC && (int)arguments[1] == PR_TSC_SIGSEGV))
        withdraw();
}

void sandbox_before_seccomp(const long arguments[])
{
    if ((int)arguments[0] == SECCOMP_SET_MODE_FILTER)
        before_filter((const void *)arguments[2]);
    else if ((int)arguments[0] == SECCOMP_SET_MODE_STRICT && !(int)arguments[1])
        withdraw();
}
