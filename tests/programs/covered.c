/* Functions and branches that run a known number of times, or never. */
#include <stdio.h>

static int total;

static void never(void)
{
    total -= 1000;
}

static void sometimes(int i)
{
    if (i % 4 == 0)
        total += 7;
    else
        total += 1;
    if (i > 1000)
        never();
}

int main(void)
{
    for (int i = 0; i < 100; i++)
        if (i % 5)
            sometimes(i);
    printf("%d\n", total);
    return 0;
}
