/* Programs that limit their own system calls with seccomp. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <semaphore.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "harness.h"

static void install(struct sock_filter *rules, size_t size)
{
    struct sock_fprog program = {(unsigned short)(size / sizeof(*rules)), rules};

    CHECK(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    CHECK(!syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &program));
}

static void filter(unsigned first_call, unsigned second_call, unsigned on_those, unsigned on_others)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, first_call, 1, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, second_call, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, on_those),
        BPF_STMT(BPF_RET | BPF_K, on_others),
    };

    install(rules, sizeof(rules));
}

/* Runs a command as a container does that forbids perf events. */
static void without_perf(void)
{
    filter(SYS_perf_event_open, SYS_perf_event_open, SECCOMP_RET_ERRNO | EACCES, SECCOMP_RET_ALLOW);
    CHECK(!execvp(arguments[0], arguments));
}

/* Runs a command in which a process dies if it makes any but a Unix socket. */
static void without_network(void)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_socket, 0, 2),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, AF_UNIX, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
    };

    install(rules, sizeof(rules));
    CHECK(!execvp(arguments[0], arguments));
}

static KEEP void *work_and_stay(void *has_worked)
{
    work(0.05);
    sem_post(has_worked);
    pause();
    return NULL;
}

/* Its threads neither sleep nor end before the process does. */
static void start_a_thread_without(unsigned call)
{
    static sem_t has_worked;
    pthread_t thread;

    filter(call, call, SECCOMP_RET_KILL_PROCESS, SECCOMP_RET_ALLOW);
    CHECK(!sem_init(&has_worked, 0, 0));
    CHECK(!pthread_create(&thread, NULL, work_and_stay, &has_worked));
    CHECK(!sem_wait(&has_worked));
    puts("alive");
}

static void forbids_exit(void)
{
    start_a_thread_without(SYS_exit);
}

static void forbids_sleep(void)
{
    start_a_thread_without(SYS_clock_nanosleep);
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

MAIN(MODE(without_perf), MODE(without_network), MODE(forbids_exit), MODE(forbids_sleep),
     MODE(refuses_one_call), MODE(allows_few_calls), MODE(goes_strict))
