/* regions MODE COUNT [THREADS]: prints the nanoseconds that one begin and end took, and peak kB. */
#include <pthread.h>
#include <sonde.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "peak_memory.h"

#define RING_WORDS 32768

static long count;

/* The least that any tracer can do: two readings of the cycle counter, and two stores. */
static void *floor_loop(void *unused)
{
    static volatile uint64_t ring[RING_WORDS];

    for (unsigned long i = 0; i < 2 * (unsigned long)count; i += 2) {
        ring[i % RING_WORDS] = __builtin_ia32_rdtsc();
        ring[(i + 1) % RING_WORDS] = __builtin_ia32_rdtsc();
    }
    return ring[0] ? unused : NULL;
}

static void *literal_loop(void *unused)
{
    for (long i = 0; i < count; i++) {
        SONDE_BEGIN("region");
        SONDE_END();
    }
    return unused;
}

static void *string_loop(void *unused)
{
    for (long i = 0; i < count; i++) {
        sonde_push("region");
        sonde_pop();
    }
    return unused;
}

int main(int argc, char **argv)
{
    pthread_t others[1024];
    struct timespec start, end;

    if (argc < 3)
        return 2;

    void *(*loop)(void *) = !strcmp(argv[1], "floor")    ? floor_loop
                            : !strcmp(argv[1], "string") ? string_loop
                                                         : literal_loop;
    long threads = argc > 3 ? strtol(argv[3], NULL, 10) % 1024 : 1;
    count = strtol(argv[2], NULL, 10);
    clock_gettime(CLOCK_MONOTONIC, &start);
    for (long i = 1; i < threads; i++)
        pthread_create(&others[i], NULL, loop, NULL);
    loop(NULL);
    for (long i = 1; i < threads; i++)
        pthread_join(others[i], NULL);
    clock_gettime(CLOCK_MONOTONIC, &end);
    printf("%f %ld\n",
           ((double)(end.tv_sec - start.tv_sec) * 1e9 + (double)(end.tv_nsec - start.tv_nsec)) /
               (double)count,
           peak_kb());
    return 0;
}
