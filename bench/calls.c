/* calls COUNT: calls one small function, and prints the nanoseconds that each call took. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static volatile long total;

/* It is long enough for uftrace to patch. */
static __attribute__((noinline)) void region(long amount)
{
    total += amount;
}

int main(int argc, char **argv)
{
    long count = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
    struct timespec start, end;

    clock_gettime(CLOCK_MONOTONIC, &start);
    for (long left = count; left > 0; left--)
        region(left);
    clock_gettime(CLOCK_MONOTONIC, &end);
    printf("%f\n",
           ((double)(end.tv_sec - start.tv_sec) * 1e9 + (double)(end.tv_nsec - start.tv_nsec)) /
               (double)count);
    return 0;
}
