/* threads openmp|barrier LATE: prints the true gain and the late thread's id. -1 is nobody. */
#include <pthread.h>

#include "steps.h"

#define THREADS 3

static double took[THREADS][STEPS];
static pthread_barrier_t meeting;
static int late, late_id;

/* Only the first thread does this, but nobody waits for it at a barrier. */
static KEEP void set_up(void)
{
    late = (int)strtol(arguments[0], NULL, 10);
    BURN(0.1);
}

static void take_step(int thread, int at)
{
    if (thread == late)
        late_id = gettid();
    took[thread][at] = step(thread == late);
}

static void openmp(void)
{
    set_up();
    for (int at = 0; at < STEPS; at++) {
#pragma omp parallel for schedule(static) num_threads(THREADS)
        for (int thread = 0; thread < THREADS; thread++)
            take_step(thread, at);
    }
    printf("%f %d\n", gain_of(took, THREADS), late_id);
}

static void *take_steps(void *thread)
{
    for (int at = 0; at < STEPS; at++) {
        take_step(*(int *)thread, at);
        pthread_barrier_wait(&meeting);
    }
    return NULL;
}

static void barrier(void)
{
    int numbers[THREADS] = {0, 1, 2};
    pthread_t threads[THREADS];

    set_up();
    CHECK(!pthread_barrier_init(&meeting, NULL, THREADS));
    for (int i = 1; i < THREADS; i++)
        CHECK(!pthread_create(&threads[i], NULL, take_steps, &numbers[i]));
    take_steps(&numbers[0]);
    for (int i = 1; i < THREADS; i++)
        CHECK(!pthread_join(threads[i], NULL));
    printf("%f %d\n", gain_of(took, THREADS), late_id);
}

MAIN(MODE(openmp), MODE(barrier))
