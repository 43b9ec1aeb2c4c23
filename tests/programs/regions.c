/* Uses the C API. */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sonde.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "harness.h"

static long number(int index)
{
    return strtol(arguments[index], NULL, 10);
}

static void *steps(void *unused)
{
    char name[32];

    for (int i = 0; i < 100; i++) {
        SONDE_BEGIN("step");
        snprintf(name, sizeof(name), "part %d", i % 2);
        sonde_push(name);
        memset(name, 'x', sizeof(name) - 1);
        sonde_pop();
        SONDE_END();
        sonde_progress("step done");
    }
    return unused;
}

/* Prints how long "outer" took, from inside and from outside. */
static void known(void)
{
    double before = seconds_on(CLOCK_MONOTONIC);
    pthread_t thread;

    sonde_pop();
    sonde_push("outer");

    double began = seconds_on(CLOCK_MONOTONIC);
    pthread_create(&thread, NULL, steps, NULL);
    steps(NULL);
    pthread_join(thread, NULL);
    sonde_mark("halfway");
    for (int i = 1; i <= 5; i++)
        sonde_counter("depth", i * 1.5);
    sonde_push("inner");
    work(0.1);
    sonde_pop();

    double ended = seconds_on(CLOCK_MONOTONIC);
    sonde_pop();
    printf("%.9f %.9f\n", ended - began, seconds_on(CLOCK_MONOTONIC) - before);
}

static KEEP void unseen_work(void)
{
    BURN(0.1);
}

static void pauses(void)
{
    sonde_push("around");
    sonde_push("ends in pause");
    sonde_pause();
    sonde_pop();
    sonde_push("inside");
    sonde_mark("inside");
    unseen_work();
    sonde_pop();
    sonde_push("begins in pause");
    sonde_resume();
    sonde_pop();
    work(0.1);
    sonde_pop();
}

static void emit(long count)
{
    for (long i = 0; i < count; i++) {
        SONDE_BEGIN("tick");
        SONDE_END();
    }
}

static void many(void)
{
    emit(number(0));
    puts("done");
}

/* One burst for each line of input, each inside a region of its own. */
static void on_demand(void)
{
    char line[32];

    puts("ready");
    while (fgets(line, sizeof(line), stdin)) {
        sonde_push("burst");
        emit(strtol(line, NULL, 10));
        sonde_pop();
        puts("done");
    }
}

/* Prints the count after each step. */
static void for_ever(void)
{
    signal(SIGTERM, SIG_IGN);
    sonde_push("whole job");
    for (long step = 1; step < 10000; step++) {
        sonde_push("step");
        work(0.01);
        sonde_pop();
        printf("%ld\n", step);
    }
}

static void each_second(void)
{
    for (char name[] = "0"; name[0] < '3'; name[0]++) {
        sonde_push(name);
        sonde_pop();
        sleep(name[0] < '2');
    }
}

static void named_by_arguments(void)
{
    for (char **name = arguments; *name; name++) {
        sonde_push(*name);
        sonde_mark(*name);
        sonde_counter(*name, 1);
        sonde_pop();
    }
}

static void distinct_names(void)
{
    char name[32];

    for (long i = 0; i < number(0); i++) {
        snprintf(name, sizeof(name), "name %ld", i);
        sonde_push(name);
        sonde_pop();
    }
    work(0.05);
}

static void across_fork(void)
{
    sonde_push("before");
    sonde_pop();
    sonde_push("spans the fork");

    pid_t pid = fork();
    emit(1000);
    sonde_pop();
    sonde_push("never closed");
    if (pid == 0)
        _exit(0);
    wait(NULL);
}

static volatile long handled;
static sigjmp_buf escape;

static void record_in_handler(int signal)
{
    sonde_push(signal ? "handler" : "");
    sonde_pop();
    handled++;
}

static void in_signal_handlers(void)
{
    signal(SIGALRM, record_in_handler);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
    emit(2000000);
    signal(SIGALRM, SIG_IGN);
    printf("%ld\n", handled);
}

static void jump_out(int signal)
{
    siglongjmp(escape, signal);
}

static void jumps_out_of_events(void)
{
    signal(SIGALRM, jump_out);
    if (sigsetjmp(escape, 1) == 0 || ++handled < 200) {
        ualarm(200, 0);
        emit(1000000000);
    }
    for (int i = 0; i < 1000; i++) {
        sonde_push("afterwards");
        sonde_pop();
    }
}

/* Overwrites the chunks, and with an argument of 1 all the memory that it shares with the recorder.
 */
static void scribbles(void)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    unsigned long state = 1;
    char line[512], *rest;

    emit(1000);
    usleep(200000);
    emit(1000);
    while (fgets(line, sizeof(line), maps)) {
        unsigned long *start = (void *)strtoul(line, &rest, 16),
                      *end = (void *)strtoul(rest + 1, NULL, 16);

        if (strstr(line, "SYSV") && (number(0) || end - start == (4 << 20) / sizeof(*start)))
            for (; start < end; start++)
                *start = state = state * 6364136223846793005UL + 1442695040888963407UL;
    }
    emit(100000);
    work(0.2);
    puts("done");
}

MAIN(MODE(known), MODE(pauses), MODE(many), MODE(on_demand), MODE(for_ever), MODE(each_second),
     MODE(named_by_arguments), MODE(distinct_names), MODE(across_fork), MODE(in_signal_handlers),
     MODE(jumps_out_of_events), MODE(scribbles))
