/*
 * diff ticks|ordinary: a tenth of a second in three functions. Built with -DSLOWER, `solve` does a
 * quarter more, which makes the whole program 10% slower.
 *
 * Ordinary work is arithmetic, and takes as long as the core's speed of the moment makes it. The
 * other kind is counted in ticks of the clock, so it stands for a machine with a steady speed.
 */
#include <stdbool.h>
#include <string.h>

#ifdef SLOWER
#define SOLVE_UNITS 50
#else
#define SOLVE_UNITS 40
#endif

/* A longer step between two readings of the clock was spent elsewhere, and is no work. */
enum { ROUNDS = 2, TICKS_IN_UNIT = 1200000, STEPS_IN_UNIT = 200000, GAP_TICKS = 500 };

static bool counts_ticks;
static volatile unsigned long result = 1;

/* A macro, so that the samples fall in the function itself. */
#define WORK(units) \
    unsigned long state = result, done = 0, last = __builtin_ia32_rdtsc(); \
    while (counts_ticks && done < (units) * (unsigned long)TICKS_IN_UNIT) { \
        unsigned long step = __builtin_ia32_rdtsc() - last; \
        last += step; \
        done += step < GAP_TICKS ? step : 0; \
    } \
    for (int i = 0; !counts_ticks && i < (units)*STEPS_IN_UNIT; i++) \
        state = (state ^ state >> 29) * 0xbf58476d1ce4e5b9; \
    result = state

__attribute__((noinline)) static void parse(void)
{
    WORK(35);
}

__attribute__((noinline)) static void solve(void)
{
    WORK(SOLVE_UNITS);
}

__attribute__((noinline)) static void store(void)
{
    WORK(25);
}

int main(int argc, char **argv)
{
    counts_ticks = argc > 1 && !strcmp(argv[1], "ticks");
    for (int round = 0; round < ROUNDS; round++) {
        parse();
        solve();
        store();
    }
    return 0;
}
