/* Programs that use signals. Each prints what it sees, which a profiler must not change. */
#include <poll.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/time.h>

#include "harness.h"

static volatile sig_atomic_t caught[NSIG];

static void count(int signal)
{
    caught[signal]++;
}

static void *sleep_often(void *unused)
{
    int epoll = epoll_create1(0), interrupted = 0;
    struct epoll_event event;

    for (int i = 0; i < 100; i++) {
        work(0.001);
        interrupted += poll(NULL, 0, 1) < 0;
        interrupted += select(0, NULL, NULL, NULL, &(struct timeval){.tv_usec = 300}) < 0;
        interrupted += epoll_wait(epoll, &event, 1, 1) < 0;
        interrupted += nanosleep(&(struct timespec){.tv_nsec = 300000}, NULL) < 0;
    }
    printf("interrupted %d\n", interrupted);
    return unused;
}

static void never_retries(void)
{
    pthread_t thread;

    pthread_create(&thread, NULL, sleep_often, NULL);
    sleep_often(NULL);
    pthread_join(thread, NULL);
    work(0.1);
}

static void handles_every_signal(void)
{
    for (int number = 1; number < NSIG; number++) {
        struct sigaction old = {0};
        int status = sigaction(number, &(struct sigaction){.sa_handler = count}, &old);

        printf("%d: %d %d\n", number, status, old.sa_handler == SIG_DFL);
        if (!status)
            raise(number);
    }
    work(0.2);
    for (int number = 1; number < NSIG; number++)
        printf("%d ", caught[number]);
}

static void ignores_every_signal(void)
{
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_IGN);
    work(0.1);
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    work(0.1);
}

static void blocks_every_signal(void)
{
    struct signalfd_siginfo info;
    sigset_t all, pending;

    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    work(0.2);
    sigpending(&pending);
    printf("pending %d\n", !sigisemptyset(&pending));
    printf("waited %d\n", sigtimedwait(&all, NULL, &(struct timespec){0}));
    printf("read %zd\n", read(signalfd(-1, &all, SFD_NONBLOCK), &info, sizeof(info)));
}

static void goes_round_libc(void)
{
    unsigned long all = ~0UL, mask, ignore[4] = {(unsigned long)SIG_IGN}, old[4];

    for (int number = 1; number < NSIG; number++) {
        old[0] = 7;
        syscall(SYS_rt_sigaction, number, ignore, old, sizeof(mask));
        printf("%lu ", old[0]);
    }
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, NULL, sizeof(mask));
    work(0.2);
    syscall(SYS_rt_sigprocmask, SIG_BLOCK, NULL, &mask, sizeof(mask));
    printf("mask %lx\n", mask);
}

static void profiles_itself(void)
{
    signal(SIGPROF, count);
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_usec = 50000}, NULL);
    work(0.2);
    printf("SIGPROF %d\n", caught[SIGPROF]);
}

static stack_t own_stack;

static void report_stack(int signal)
{
    stack_t now;

    sigaltstack(NULL, &now);
    caught[signal] = (now.ss_flags & SS_ONSTACK) &&
                     (size_t)((char *)&now - (char *)own_stack.ss_sp) < own_stack.ss_size;
    BURN(0.05);
}

static void has_signal_stack(void)
{
    struct sigaction action = {.sa_handler = report_stack, .sa_flags = SA_ONSTACK};
    stack_t old;

    own_stack.ss_size = (size_t)sysconf(_SC_MINSIGSTKSZ) + 2500;
    own_stack.ss_sp = malloc(own_stack.ss_size);
    CHECK(!sigaltstack(&own_stack, &old));
    printf("before: flags %d size %zu\n", old.ss_flags, old.ss_size);
    sigaction(SIGUSR1, &action, NULL);
    /* Binds the handler's calls here, since the loader needs more stack than it has. */
    work(0.1);
    raise(SIGUSR1);
    sigaction(SIGUSR1, NULL, &action);
    printf("on it %d, mask empty %d\n", caught[SIGUSR1], action.sa_mask.__val[0] == 0);
    sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, &old);
    printf("was ours %d\n", old.ss_sp == own_stack.ss_sp);
    sigaltstack(NULL, &old);
    printf("after: flags %d size %zu\n", old.ss_flags, old.ss_size);
    work(0.1);
}

static sigjmp_buf escape;

static void jump_out(int signal)
{
    siglongjmp(escape, signal);
}

static void jumps_out_of_handlers(void)
{
    static volatile int jumps;

    signal(SIGALRM, jump_out);
    if (sigsetjmp(escape, 1) == 0 || ++jumps < 300) {
        ualarm(300, 0);
        work(10);
    }
    work(0.1);
    printf("jumps %d\n", jumps);
}

static jmp_buf plain_escape;

static void jump_keeping_mask(int signal)
{
    longjmp(plain_escape, signal);
}

static void jumps_off_signal_stack(void)
{
    sigset_t its_own;

    own_stack.ss_size = (size_t)sysconf(_SC_MINSIGSTKSZ) + 6000;
    own_stack.ss_sp = malloc(own_stack.ss_size);
    sigaltstack(&own_stack, NULL);
    sigemptyset(&its_own);
    sigaddset(&its_own, SIGUSR1);
    for (volatile int defers = 0; defers < 2; defers++) {
        sigaction(SIGUSR1,
                  &(struct sigaction){.sa_handler = jump_keeping_mask,
                                      .sa_flags = SA_ONSTACK | (defers ? 0 : SA_NODEFER)},
                  NULL);
        if (!setjmp(plain_escape))
            raise(SIGUSR1);
        if (defers)
            sigprocmask(SIG_UNBLOCK, &its_own, NULL);
        work(0.1);
    }
}

static void use_a_megabyte(int signal)
{
    volatile char frame[1 << 20];

    for (size_t i = 0; i < sizeof(frame); i++)
        frame[i] = (char)signal;
    work(0.1);
}

/* It asks for an alternate stack but sets none, so alone it runs on the ordinary one. */
static void has_a_large_handler(void)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = use_a_megabyte, .sa_flags = SA_ONSTACK},
              NULL);
    raise(SIGUSR1);
    work(0.1);
}

static void keeps_errno(void)
{
    volatile int *error = &errno;

    printf("errno at start %d\n", *error);
    *error = 1234;
    work(0.2);
    printf("errno %d\n", *error);
}

static KEEP int overflow(volatile char *outer)
{
    volatile char frame[256];

    frame[0] = outer[0];
    return frame[0] ? 0 : overflow(frame) + 1;
}

static void overflows_stack(void)
{
    work(0.2);
    overflow(&(char){0});
}

static void dies_of_signal(void)
{
    work(0.2);
    kill(getpid(), (int)strtol(arguments[0], NULL, 10));
}

/* Says when it is ready, and then how many of each signal had come by the time of SIGUSR2. */
static void counts_signals(void)
{
    const int counted[] = {SIGINT, SIGTERM, SIGHUP, SIGRTMIN + 1};

    for (int i = 0; i < 4; i++)
        signal(counted[i], count);
    signal(SIGUSR2, count);
    puts("ready");
    while (!caught[SIGUSR2])
        usleep(1000);
    for (int i = 0; i < 4; i++)
        printf("%d ", caught[counted[i]]);
}

MAIN(MODE(never_retries), MODE(handles_every_signal), MODE(ignores_every_signal),
     MODE(blocks_every_signal), MODE(goes_round_libc), MODE(profiles_itself),
     MODE(has_signal_stack), MODE(jumps_out_of_handlers), MODE(jumps_off_signal_stack),
     MODE(has_a_large_handler), MODE(keeps_errno), MODE(overflows_stack), MODE(dies_of_signal),
     MODE(counts_signals))
