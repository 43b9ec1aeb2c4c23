/*
 * Takes a given number of steps at a steady pace while faults are made around it. It appends the
 * time of each to the file `steps`, and does not end while the file `hold` is there.
 */
#include <fcntl.h>
#include <pthread.h>
#include <sonde.h>
#include <sys/wait.h>
#ifdef WITH_MPI
#include <mpi.h>
#endif

#include "harness.h"

#define STEPS strtol(arguments[0], NULL, 10)
#define PACE_US 25000
#define STATUS 3

static KEEP void step(void)
{
    sonde_push("step");
    BURN(0.0005);
    sonde_pop();
    sonde_progress("stepped");

    int fd = open("steps", O_WRONLY | O_APPEND);
    CHECK(dprintf(fd, "%.3f\n", seconds_on(CLOCK_MONOTONIC)) > 0 && !close(fd));
}

static void *take_steps(void *unused)
{
    for (int i = 0; i < STEPS; i++) {
        step();
        usleep(PACE_US);
    }
    return unused;
}

static void end_job(void)
{
    while (!access("hold", F_OK))
        usleep(2000);
    sonde_pop();
    fputs("done\n", stdout);
}

static void threads(void)
{
    pthread_t other;

    sonde_push("job");
    CHECK(!pthread_create(&other, NULL, take_steps, NULL));
    take_steps(NULL);
    pthread_join(other, NULL);
    end_job();
    exit(STATUS);
}

static void children(void)
{
    sonde_push("job");
    for (int i = 0; i < STEPS; i++) {
        pid_t child = fork();
        int status;

        if (!child && i % 2)
            CHECK(!execl("/proc/self/exe", "child", "step", NULL));
        if (!child) {
            step();
            _exit(0);
        }
        CHECK(waitpid(child, &status, 0) == child && !status);
        usleep(PACE_US);
    }
    end_job();
    exit(STATUS);
}

static void ranks(void)
{
    sonde_push("job");
#ifdef WITH_MPI
    MPI_Init(NULL, NULL);
    take_steps(NULL);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
#endif
    end_job();
}

MAIN(MODE(threads), MODE(children), MODE(ranks), MODE(step))
