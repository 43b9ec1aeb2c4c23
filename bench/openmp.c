/* openmp region|barrier|task|critical COUNT: prints the nanoseconds that an empty one takes. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define NOTHING __asm__ volatile("")

static void in_team(const char *kind, long count)
{
    if (!strcmp(kind, "barrier")) {
        for (long i = 0; i < count; i++) {
#pragma omp barrier
        }
        return;
    }
#pragma omp master
    for (long i = 0; i < count; i++) {
        if (*kind == 't') {
#pragma omp task if (0)
            NOTHING;
            continue;
        }
#pragma omp critical
        NOTHING;
    }
}

int main(int argc, char **argv)
{
    long count = argc == 3 ? strtol(argv[2], NULL, 10) : 0;
    struct timespec start, end;

    if (count <= 0)
        return 2;
    clock_gettime(CLOCK_MONOTONIC, &start);
    if (!strcmp(argv[1], "region")) {
        for (long i = 0; i < count; i++) {
#pragma omp parallel num_threads(2)
            NOTHING;
        }
    } else {
#pragma omp parallel num_threads(2)
        in_team(argv[1], count);
    }
    clock_gettime(CLOCK_MONOTONIC, &end);
    printf("%f\n",
           ((double)(end.tv_sec - start.tv_sec) * 1e9 + (double)(end.tv_nsec - start.tv_nsec)) /
               (double)count);
    return 0;
}
