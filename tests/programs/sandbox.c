/* Programs that limit their own system calls with seccomp. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "harness.h"

static void filter(unsigned first_call, unsigned second_call, unsigned on_those, unsigned on_others)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, first_call, 1, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, second_call, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, on_those),
        BPF_STMT(BPF_RET | BPF_K, on_others),
    };

    CHECK(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    CHECK(!syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &(struct sock_fprog){5, rules}));
}

/* Runs a command as a container does that forbids perf events. */
static void without_perf(void)
{
    filter(SYS_perf_event_open, SYS_perf_event_open, SECCOMP_RET_ERRNO | EACCES, SECCOMP_RET_ALLOW);
    CHECK(!execvp(arguments[0], arguments));
}

static void refuses_one_call(void)
{
    filter(SYS_reboot, SYS_reboot, SECCOMP_RET_KILL_PROCESS, SECCOMP_RET_ALLOW);
    work(0.2);
}

static void compute_and_say_so(void)
{
    for (long i = 0; i < 200000000; i++)
        __asm__ volatile("");
    CHECK(write(STDOUT_FILENO, "alive\n", 6) == 6);
}

static void allows_few_calls(void)
{
    work(0.1);
    filter(SYS_write, SYS_exit_group, SECCOMP_RET_ALLOW, SECCOMP_RET_KILL_PROCESS);
    compute_and_say_so();
}

static void goes_strict(void)
{
    work(0.1);
    /* A container's own filter rules the strict mode out. */
    prctl(PR_SET_TSC, PR_TSC_SIGSEGV);
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT);
    compute_and_say_so();
    syscall(SYS_exit, 0);
}

MAIN(MODE(without_perf), MODE(refuses_one_call), MODE(allows_few_calls), MODE(goes_strict))
