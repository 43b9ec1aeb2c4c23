/* Threads that wait for each other. With "fixed" after the mode, `suspect` takes no time. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "harness.h"

#define ITEMS 100
#define QUEUE_SIZE 4

static KEEP void suspect(double seconds)
{
    if (!arguments[0]) {
        BURN(seconds);
    }
}

static pthread_t start(void *(*routine)(void *))
{
    pthread_t thread;

    CHECK(!pthread_create(&thread, NULL, routine, NULL));
    return thread;
}

static void *run_long(void *unused)
{
    suspect(0.6);
    return unused;
}

static void *run_short(void *unused)
{
    work(0.3);
    return unused;
}

static void race(void)
{
    pthread_t threads[] = {start(run_long), start(run_short)};

    pthread_join(threads[0], NULL);
    pthread_join(threads[1], NULL);
}

static atomic_bool is_over;

static void *run_until_over(void *unused)
{
    while (!is_over)
        work(0.001);
    return unused;
}

static void background(void)
{
    pthread_t thread = start(run_until_over);

    suspect(0.6);
    is_over = true;
    pthread_join(thread, NULL);
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static int queued;

static void change_queue(int unless_at, int by)
{
    pthread_mutex_lock(&lock);
    while (queued == unless_at)
        pthread_cond_wait(&changed, &lock);
    queued += by;
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
}

static void *produce(void *unused)
{
    for (int item = 0; item < ITEMS; item++) {
        suspect(0.007);
        change_queue(QUEUE_SIZE, 1);
    }
    return unused;
}

static void pipeline(void)
{
    pthread_t thread = start(produce);

    for (int item = 0; item < ITEMS; item++) {
        change_queue(0, -1);
        work(0.003);
    }
    pthread_join(thread, NULL);
}

static void openmp(void)
{
    for (int step = 0; step < 20; step++) {
        suspect(0.015);
#pragma omp parallel num_threads(2)
        work(0.015);
    }
}

static void child(void)
{
    suspect(0.1);
    work(0.05);
}

MAIN(MODE(race), MODE(background), MODE(pipeline), MODE(openmp), MODE(child))
