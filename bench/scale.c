/*
 * scale MODE COUNT: makes that many events, threads or processes, or idles for that many seconds.
 * Then it prints its CPU seconds, children included, and its peak kB, and waits for the end of its
 * input, so that its recorder can be looked at. Every task is one `task` and TASK_STEPS of `step`.
 */
#include <pthread.h>
#include <sonde.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "peak_memory.h"

#define TASK_STEPS 4
#define AT_ONCE 8
#define BEATS_IN_A_SECOND 10

static char *self;

static void spin(long turns)
{
    for (volatile long turn = 0; turn < turns; turn++)
        ;
}

static void *task(void *turns)
{
    SONDE_BEGIN("task");
    for (int step = 0; step < TASK_STEPS; step++) {
        SONDE_BEGIN("step");
        spin((long)turns);
        SONDE_END();
    }
    usleep(100);
    SONDE_END();
    return NULL;
}

static void run_threads(long count, long turns)
{
    pthread_t threads[AT_ONCE];

    for (long i = 0; i < count + AT_ONCE; i++) {
        if (i >= AT_ONCE)
            pthread_join(threads[i % AT_ONCE], NULL);
        if (i < count && pthread_create(&threads[i % AT_ONCE], NULL, task, (void *)turns))
            exit(1);
    }
}

static void run_processes(long count)
{
    pid_t children[AT_ONCE];

    for (long i = 0; i < count + AT_ONCE; i++) {
        if (i >= AT_ONCE)
            waitpid(children[i % AT_ONCE], NULL, 0);
        if (i < count &&
            posix_spawn(&children[i % AT_ONCE], self, NULL, NULL, (char *[]){self, NULL}, environ))
            exit(1);
    }
}

static void make_events(long count)
{
    for (long i = 0; i < count / 2; i++) {
        SONDE_BEGIN("step");
        SONDE_END();
    }
}

/* Each beat has a thread and a counter, and each second a child. */
static void idle(long seconds)
{
    struct timespec next;

    clock_gettime(CLOCK_MONOTONIC, &next);
    for (long beat = 0; beat < seconds * BEATS_IN_A_SECOND; beat++) {
        run_threads(1, 100000);
        if (beat % BEATS_IN_A_SECOND == 0)
            run_processes(1);
        sonde_counter("beat", (double)beat);
        next.tv_nsec += 1000000000 / BEATS_IN_A_SECOND;
        next.tv_sec += next.tv_nsec / 1000000000;
        next.tv_nsec %= 1000000000;
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &next, NULL);
    }
}

static double cpu_seconds(int who)
{
    struct rusage usage;

    getrusage(who, &usage);
    return (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
           (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return task((void *)1000) != NULL;

    long count = strtol(argv[2], NULL, 10);
    self = argv[0];
    if (!strcmp(argv[1], "events"))
        make_events(count);
    else if (!strcmp(argv[1], "threads"))
        run_threads(count, 1000);
    else if (!strcmp(argv[1], "processes"))
        run_processes(count);
    else
        idle(count);
    printf("%f %ld\n", cpu_seconds(RUSAGE_SELF) + cpu_seconds(RUSAGE_CHILDREN), peak_kb());
    fflush(stdout);
    return getchar() != EOF;
}
