/* Programs for the stand-in driver. */
#include <signal.h>
#include <sonde.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/wait.h>

#include "../programs/harness.h"

#define SCALE "_Z5scaleIfEvPT_S0_"

int cuInit(unsigned flags);
void standin_launch(const char *name, uint32_t stream, int64_t skew, bool finishes);
void standin_copy(uint64_t bytes, uint32_t stream);

static void launch(int count)
{
    for (int i = 0; i < count; i++)
        standin_launch(SCALE, 7 + (uint32_t)i % 2, i % 3 ? 0 : -1000000, true);
}

static void launches(void)
{
    printf("cuInit %d\n", cuInit(0));
    sonde_push("gpu part");
    standin_copy(4096, 7);
    launch(3000);
    sonde_pop();
    sonde_pause();
    standin_launch("paused", 7, 0, true);
    sonde_resume();
    standin_copy(4096, 7);
    work(0.1);
}

static void forks(void)
{
    for (int i = 0; i < 3; i++) {
        if (fork() == 0) {
            cuInit(0);
            launch(100);
            exit(0);
        }
    }
    while (wait(NULL) > 0)
        ;
}

static void leaves_work_running(void)
{
    cuInit(0);
    launch(10);
    standin_launch(SCALE, 7, 0, false);
}

static void is_killed(void)
{
    cuInit(0);
    launch(500);
    sleep(1);
    raise(SIGKILL);
}

MAIN(MODE(launches), MODE(forks), MODE(leaves_work_running), MODE(is_killed))
