/* three_steps MS: spends that much CPU time in turns of three functions, and reports progress. */
#include <sonde.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#ifndef POINT
#define POINT "a=b\tc\nd"
#endif
/* Longer than a tick of the kernel, so that every sampler sees each turn. */
#define TURN_MS 10

static long cpu_ms(void)
{
    struct timespec now;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

#ifdef __clang__
#define APART __attribute__((noinline))
#else
#define APART __attribute__((noipa))
#endif

#define STEP(name) \
    APART void name(void) \
    { \
        for (long end = cpu_ms() + TURN_MS; cpu_ms() < end; sonde_progress(POINT)) \
            for (volatile int i = 0; i < 100000; i++) \
                ; \
    }

STEP(first)
STEP(second)
STEP(_third)

int main(int argc, char **argv)
{
    for (long end = cpu_ms() + (argc > 1 ? strtol(argv[1], NULL, 10) : 60); cpu_ms() < end;) {
        first();
        second();
        _third();
    }
    puts("done");
    return 0;
}
