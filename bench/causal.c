/*
 * causal barrier|pipeline|lock|openmp SECONDS SCALE [major|minor|slack PERCENT]: prints the
 * milliseconds that a round takes, once start-up is over. SCALE stretches all the work.
 *
 * Two threads share three functions: major and minor are on the critical path, and slack is not,
 * though it takes more time than minor. The last two arguments really take that share out of one of
 * them, which gives the truth for a causal profile.
 */
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#ifdef WITH_COZ
#include <coz.h>
#define PROGRESS(name) COZ_PROGRESS_NAMED(name)
#else
#include <sonde.h>
#define PROGRESS(name) sonde_progress(name)
#endif

/*
 * One line of work, counted in ticks of the clock, because a shared core's speed drifts by a third.
 * Time that the thread spends elsewhere, in an interrupt or a pause, shows as a gap and is no work.
 */
#define WORK(ticks) \
    for (unsigned long done = 0, last = __builtin_ia32_rdtsc(); done < (ticks);) { \
        unsigned long step = __builtin_ia32_rdtsc() - last; \
        last += step; \
        done += step < GAP_TICKS ? step : 0; \
    }

#define WARM_UP_S 0.15

enum { QUEUE_LENGTH = 4, GAP_TICKS = 500 };

static unsigned long major_ticks = 4800000, minor_ticks = 1200000, slack_ticks = 3000000;
static double seconds, began, warmed, ended;
static long rounds, queued;
static bool over;
static pthread_barrier_t barrier;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;

__attribute__((noinline)) static void major(void)
{
    WORK(major_ticks)
}

__attribute__((noinline)) static void minor(void)
{
    WORK(minor_ticks)
}

__attribute__((noinline)) static void slack(void)
{
    WORK(slack_ticks)
}

static double now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* Returns whether the time is up. */
static bool count_round(void)
{
    PROGRESS("round");
    rounds++;
    ended = now();
    if (ended - began < WARM_UP_S) {
        warmed = ended;
        rounds = 0;
    }
    return ended - began >= WARM_UP_S + seconds;
}

static void *meet_at_barrier(void *second)
{
    /* The first thread writes the next round's flag while the second may still read this one's. */
    static bool last[2];

    for (int turn = 0;; turn ^= 1) {
        if (second) {
            slack();
        } else {
            major();
            minor();
            last[turn] = count_round();
        }
        pthread_barrier_wait(&barrier);
        if (last[turn])
            return NULL;
    }
}

static void *pass_on(void *second)
{
    for (bool last = false; !last;) {
        if (second) {
            slack();
        } else {
            major();
            minor();
        }
        pthread_mutex_lock(&mutex);
        while (!over && queued == (second ? QUEUE_LENGTH : 0))
            pthread_cond_wait(&changed, &mutex);
        queued += second ? 1 : -1;
        if (!second)
            over = count_round();
        last = over;
        pthread_cond_signal(&changed);
        pthread_mutex_unlock(&mutex);
    }
    return NULL;
}

static void *contend(void *second)
{
    (void)second;
    for (bool last = false; !last;) {
        slack();
        pthread_mutex_lock(&mutex);
        major();
        minor();
        last = count_round();
        pthread_mutex_unlock(&mutex);
    }
    return NULL;
}

static void on_two_threads(void *(*work)(void *second))
{
    pthread_t second;

    if (pthread_barrier_init(&barrier, NULL, 2) || pthread_create(&second, NULL, work, &second))
        exit(1);
    work(NULL);
    pthread_join(second, NULL);
}

static void in_parallel_regions(void)
{
    do {
#pragma omp parallel for num_threads(2) schedule(static)
        for (int second = 0; second < 2; second++) {
            if (second) {
                slack();
            } else {
                major();
                minor();
            }
        }
    } while (!count_round());
}

int main(int argc, char **argv)
{
    if (argc != 4 && argc != 6)
        return 2;
    major_ticks *= strtoul(argv[3], NULL, 10);
    minor_ticks *= strtoul(argv[3], NULL, 10);
    slack_ticks *= strtoul(argv[3], NULL, 10);
    if (argc == 6) {
        unsigned long *ticks = !strcmp(argv[4], "major")   ? &major_ticks
                               : !strcmp(argv[4], "minor") ? &minor_ticks
                                                           : &slack_ticks;

        *ticks -= *ticks * strtoul(argv[5], NULL, 10) / 100;
    }
    seconds = strtod(argv[2], NULL);
    began = warmed = now();
    if (!strcmp(argv[1], "barrier"))
        on_two_threads(meet_at_barrier);
    else if (!strcmp(argv[1], "pipeline"))
        on_two_threads(pass_on);
    else if (!strcmp(argv[1], "lock"))
        on_two_threads(contend);
    else
        in_parallel_regions();
    printf("%f\n", (ended - warmed) * 1e3 / (double)rounds);
    return 0;
}
