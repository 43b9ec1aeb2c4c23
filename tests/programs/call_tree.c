/* Known times and counts. Tests time main and the functions whose names start with timed_. */
#include <pthread.h>

#include "harness.h"

static volatile int sink;

static KEEP void timed_kernel(void)
{
    BURN(0.05);
}

static KEEP void between(void)
{
    BURN(0.025);
    timed_kernel();
}

static KEEP void timed_phase(void)
{
    between();
    work(0.05);
}

static KEEP void timed_countdown(int depth) // NOLINT(misc-no-recursion)
{
    if (depth)
        timed_countdown(depth - 1);
    else
        work(0.1);
}

static KEEP void timed_tiny(void)
{
    sink += 3;
    sink ^= 5;
}

static KEEP void timed_parent(long calls)
{
    while (calls--)
        timed_tiny();
}

static KEEP void *worker(void *unused)
{
    timed_phase();
    return unused;
}

static KEEP void timed_team(void)
{
    pthread_t threads[2];

    for (int i = 0; i < 2; i++)
        CHECK(!pthread_create(&threads[i], NULL, worker, NULL));
    timed_phase();
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
}

int main(int argc, char **argv)
{
    if (argc > 1 && !strcmp(argv[1], "threads")) {
        timed_team();
        return 0;
    }
    if (argc > 1) {
        timed_parent(strtol(argv[1], NULL, 10));
        return 0;
    }
    for (int i = 0; i < 4; i++)
        timed_phase();
    timed_countdown(9);
    return 0;
}
