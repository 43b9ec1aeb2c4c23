/*
 * A known shape for the views. The main thread spends 3 parts in `burn` below `left` and 1 below
 * `right`, which is the region "late". A thread named "helper" spends 2 in an inlined loop.
 */
#include <pthread.h>
#include <sonde.h>
#include <time.h>

#define PART_NS 60000000L

static volatile long sink;

static long cpu_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000000L + now.tv_nsec;
}

static __attribute__((noinline)) void burn(long parts)
{
    for (long end = cpu_ns() + parts * PART_NS; cpu_ns() < end;)
        for (int i = 0; i < 100000; i++)
            sink += i; /* burns */
}

static __attribute__((noinline)) void left(void)
{
    burn(3); /* from left */
    sink++;
}

static __attribute__((noinline)) void right(void)
{
    sonde_push("late");
    burn(1);
    sonde_mark("inside");
    sonde_pop();
    sink++;
}

static inline __attribute__((always_inline)) void churn(void)
{
    for (int i = 0; i < 100000; i++)
        sink ^= i; /* churns */
}

static void *help(void *unused)
{
    pthread_setname_np(pthread_self(), "helper");
    while (cpu_ns() < 2 * PART_NS)
        churn();
    return unused;
}

int main(void)
{
    pthread_t helper;

    pthread_create(&helper, NULL, help, NULL);
    sonde_push("all");
    sonde_mark("outside");
    left();
    right();
    sonde_pop();
    return pthread_join(helper, NULL);
}
