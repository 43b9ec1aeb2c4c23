/* calls COUNT: calls one small function, for uftrace to record. */
#include <stdlib.h>

static __attribute__((noinline)) void region(void)
{
    __asm__ volatile("");
}

int main(int argc, char **argv)
{
    for (long left = argc > 1 ? strtol(argv[1], NULL, 10) : 0; left > 0; left--)
        region();
    return 0;
}
