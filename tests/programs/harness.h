/* Shared by the test programs: burning a known amount of CPU time, and choosing a mode by name. */
#pragma once

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#ifdef __clang__
#define KEEP __attribute__((noinline, disable_tail_calls, unused))
#else
#define KEEP __attribute__((noipa, optimize("no-optimize-sibling-calls"), unused))
#endif

#define CHECK(condition) \
    do { \
        if (!(condition)) { \
            fprintf(stderr, "%s:%d: %s (errno %d)\n", __FILE__, __LINE__, #condition, errno); \
            _exit(99); \
        } \
    } while (0)

static inline double seconds_on(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* A macro, so that the time is its user's own whether or not inlined frames are shown. */
#define BURN(seconds) \
    for (double end = seconds_on(CLOCK_THREAD_CPUTIME_ID) + (seconds); \
         seconds_on(CLOCK_THREAD_CPUTIME_ID) < end;) \
        for (int i = 0; i < 300000; i++) \
    __asm__ volatile("")

/* Tests look for this name to know that a thread was profiled. */
static KEEP void work(double seconds)
{
    BURN(seconds);
}

static char **arguments __attribute__((unused));

struct mode {
    const char *name;
    void (*run)(void);
};

#define MODE(function) \
    { \
#function, function \
    }

/* The first argument names the mode; the rest are left in `arguments`. */
#define MAIN(...) \
    int main(int argc, char **argv) \
    { \
        static const struct mode modes[] = {__VA_ARGS__}; \
        setvbuf(stdout, NULL, _IONBF, 0); \
        arguments = argv + 2; \
        for (size_t i = 0; argc > 1 && i < sizeof(modes) / sizeof(modes[0]); i++) { \
            if (!strcmp(argv[1], modes[i].name)) { \
                modes[i].run(); \
                return 0; \
            } \
        } \
        return 98; \
    }
