/* Regions around work on the stand-in GPU, with time on both sides for readings to fall in. */
#include <fcntl.h>
#include <pthread.h>
#include <sonde.h>

#include "harness.h"

#define PAUSE_US 100000

static pthread_barrier_t all_inside;

static void work_on_gpu(int units)
{
    const char *path = getenv("STANDIN_WORK");
    int fd = path ? open(path, O_WRONLY | O_APPEND) : -1;

    usleep(PAUSE_US);
    CHECK(write(fd, "xxxxxxxx", (size_t)units) == units);
    close(fd);
    usleep(PAUSE_US);
}

static void *share_region(void *is_worker)
{
    sonde_push("shared");
    sonde_push("shared");
    pthread_barrier_wait(&all_inside);
    if (is_worker)
        work_on_gpu(3);
    pthread_barrier_wait(&all_inside);
    sonde_pop();
    sonde_pop();
    return NULL;
}

static void phases(void)
{
    pthread_t thread;

    for (int i = 0; i < 2; i++) {
        sonde_push("solve");
        work_on_gpu(2);
        sonde_pop();
        if (i == 0)
            work_on_gpu(1);
    }
    pthread_barrier_init(&all_inside, NULL, 2);
    pthread_create(&thread, NULL, share_region, NULL);
    share_region(&thread);
    pthread_join(thread, NULL);
    for (int i = 0; i < 1000; i++) {
        sonde_push("brief");
        sonde_pop();
    }
}

static void named(void)
{
    for (char **name = arguments; *name; name++) {
        sonde_push(*name);
        sonde_pop();
    }
    work_on_gpu(1);
}

static void endless(void)
{
    for (int i = 0; i < 1200000; i++) {
        SONDE_BEGIN("step");
        SONDE_END();
    }
    work_on_gpu(1);
}

MAIN(MODE(phases), MODE(named), MODE(endless))
