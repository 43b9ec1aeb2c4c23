/* Programs with planted faults, and healthy ones. */
#include <math.h>
#include <pthread.h>
#include <sonde.h>

#include "harness.h"

#define BURNER(name) \
    static KEEP void name(double seconds) \
    { \
        BURN(seconds); \
    }

BURNER(read_input)
BURNER(assemble)
BURNER(factorise)
BURNER(substitute)
BURNER(write_output)
BURNER(look_up)

static volatile double sink;

static void flat(void)
{
    read_input(0.14);
    assemble(0.14);
    factorise(0.14);
    substitute(0.14);
    write_output(0.14);
}

static void brief(void)
{
    factorise(0.04);
}

static KEEP void solve(double seconds)
{
    BURN(seconds); /* the hot line */
}

static void hot(void)
{
    read_input(0.04);
    solve(0.4);
    write_output(0.04);
}

static KEEP void tabulate(void)
{
    for (double end = seconds_on(CLOCK_THREAD_CPUTIME_ID) + 0.4;
         seconds_on(CLOCK_THREAD_CPUTIME_ID) < end;)
        for (int i = 1; i < 20000; i++)
            sink = tgamma(1 + i * 1e-3); /* the call */
}

static void in_library(void)
{
    tabulate();
}

static KEEP unsigned mix(unsigned value)
{
    for (int i = 0; i < 24; i++)
        value = (value ^ value >> 7) * 2654435761U + 1;
    return value;
}

static KEEP void mix_for(double seconds)
{
    unsigned value = 1;

    for (double end = seconds_on(CLOCK_THREAD_CPUTIME_ID) + seconds;
         seconds_on(CLOCK_THREAD_CPUTIME_ID) < end;)
        for (int i = 0; i < 10000; i++)
            value = mix(value);
    sink = value;
}

static void small_calls(void)
{
    mix_for(0.3);
}

static KEEP void from_cache(double seconds)
{
    look_up(seconds);
}

static KEEP void from_disk(double seconds)
{
    look_up(seconds);
}

static void look_ups(int rounds)
{
    for (int i = 0; i < rounds; i++) {
        from_cache(0.001);
        from_disk(0.021);
    }
}

static void by_context(void)
{
    look_ups(15);
}

/* As varied, but each caller has both kinds of call. */
static void by_chance(void)
{
    for (int i = 0; i < 14; i++) {
        from_cache(i % 2 ? 0.001 : 0.021);
        from_disk(i % 2 ? 0.021 : 0.001);
    }
}

static void query_in(const char *outer, double seconds)
{
    sonde_push(outer);
    sonde_push("fetch");
    sonde_push("query");
    work(seconds);
    sonde_pop();
    sonde_pop();
    sonde_pop();
}

static void by_region(void)
{
    for (int i = 0; i < 15; i++) {
        query_in("login", 0.001);
        query_in("search", 0.021);
    }
}

static void three(void)
{
    mix_for(0.12);
    look_ups(18);
    solve(0.9);
}

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

/* Both are named like wrappers of a lock, and neither is one. */
static KEEP void *locker(void *unused)
{
    pthread_mutex_lock(&mutex);
    usleep(200000);
    pthread_mutex_unlock(&mutex);
    return unused;
}

static KEEP void under_lock(void)
{
    pthread_mutex_lock(&mutex);
    assemble(0.05);
    usleep(300000);
    pthread_mutex_unlock(&mutex);
    solve(0.2);
}

static KEEP void *call_under_lock(void *unused)
{
    under_lock();
    return unused;
}

static void in_two_threads(void *(*routine)(void *))
{
    pthread_t threads[2];

    for (int i = 0; i < 2; i++)
        CHECK(!pthread_create(&threads[i], NULL, routine, NULL));
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
}

static void locks(void)
{
    in_two_threads(locker);
    in_two_threads(call_under_lock);
}

static void uneven_team(int rounds, double seconds)
{
    pthread_t first = pthread_self();

    for (int round = 0; round < rounds; round++) {
#ifdef _OPENMP
#pragma omp parallel num_threads(2)
#endif
        look_up(pthread_equal(first, pthread_self()) ? 0.001 : seconds);
    }
}

static void uneven(void)
{
    uneven_team(10, 0.03);
}

static void crowded_out(void)
{
    read_input(0.5);
    factorise(0.5);
    solve(0.5);
    uneven_team(4, 0.06);
}

MAIN(MODE(locks), MODE(uneven), MODE(crowded_out), MODE(flat), MODE(brief), MODE(hot),
     MODE(in_library), MODE(small_calls), MODE(by_context), MODE(by_chance), MODE(by_region),
     MODE(three))
