/* Regions to select, and work of known CPU time between them. */
#include <pthread.h>
#include <semaphore.h>
#include <sonde.h>
#include <sys/wait.h>

#include "harness.h"

static sem_t go, done;

static void region(const char *name)
{
    sonde_push(name);
    sonde_pop();
}

static KEEP void outside_work(void)
{
    BURN(0.1);
}

static void *follow(void *unused)
{
    for (int turn = 0; turn < 3; turn++) {
        CHECK(!sem_wait(&go));
        region(turn == 1 ? "other thread, inside" : "other thread, outside");
        CHECK(!sem_post(&done));
    }
    return unused;
}

static void let_other_thread_run(void)
{
    CHECK(!sem_post(&go) && !sem_wait(&done));
}

static void *end_inside(void *unused)
{
    sonde_push("also chosen");
    sonde_push("left open");
    return unused;
}

static void selected(void)
{
    pthread_t thread;

    CHECK(!sem_init(&go, 0, 0) && !sem_init(&done, 0, 0));
    CHECK(!pthread_create(&thread, NULL, follow, NULL));
    sonde_push("around");
    outside_work();
    let_other_thread_run();
    sonde_push("chosen");
    region("chosen");
    region("inside");
    work(0.1);
    let_other_thread_run();
    if (fork() == 0) {
        region("child, inside");
        sonde_pop();
        region("child, outside");
        _exit(0);
    }
    CHECK(wait(NULL) > 0);
    sonde_pause();
    region("paused");
    sonde_resume();
    sonde_pop();
    sonde_resume();
    sonde_mark("outside");
    let_other_thread_run();
    sonde_pop();
    CHECK(!pthread_join(thread, NULL));
    CHECK(!pthread_create(&thread, NULL, end_inside, NULL) && !pthread_join(thread, NULL));
    region("after");
}

static void resumes(void)
{
    region("before");
    outside_work();
    sonde_resume();
    region("after");
    work(0.1);
}

/* Region N begins at N tenths of a second of CPU time, with a longer sleep before the first. */
static void cpu_steps(void)
{
    usleep(400000);
    for (char name[] = "1"; *name <= '5'; ++*name) {
        while (seconds_on(CLOCK_PROCESS_CPUTIME_ID) < 0.1 * (*name - '0'))
            ;
        region(name);
    }
}

MAIN(MODE(selected), MODE(resumes), MODE(cpu_steps))
