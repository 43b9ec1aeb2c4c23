/* manual_app [STEPS]: the ./app of the manual. It has the names that the pages' commands look for.
 */
#include <pthread.h>
#include <sonde.h>
#include <stdlib.h>
#include <string.h>

#include "../standins/cupti_pm.h"

int cuInit(unsigned flags);

static volatile double sink;

__attribute__((noinline)) static void solve(void)
{
    for (int i = 0; i < 300000; i++)
        sink += i;
}

__attribute__((noinline)) static void step(void)
{
    static char from[1 << 22], to[1 << 22];
    static void *(*volatile copy)(void *, const void *, size_t) = memcpy;

    sonde_push("step");
    solve();
    for (int i = 0; i < 4; i++)
        copy(to, from, sizeof(to));
    standin_run("triad", (struct standin_work){.load = LOAD_TRIAD}, 1000000);
    sonde_pop();
}

static void *load(void *unused)
{
    pthread_setname_np(pthread_self(), "loader");
    for (int i = 0; i < 20; i++)
        solve();
    return unused;
}

int main(int argc, char **argv)
{
    pthread_t loader;

    cuInit(0);
    pthread_create(&loader, NULL, load, NULL);
    for (long left = argc > 1 ? strtol(argv[1], NULL, 10) : 10; left > 0; left--)
        step();
    return pthread_join(loader, NULL);
}
