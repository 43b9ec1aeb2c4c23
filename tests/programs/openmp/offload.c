/* Three target regions over 8,000 bytes that are mapped both ways. */
#include <stdio.h>

int main(void)
{
    static double values[1000];

    for (int round = 0; round < 3; round++) {
#pragma omp target map(tofrom : values)
        for (int i = 0; i < 1000; i++)
            values[i] += i;
    }
    printf("%g\n", values[999]);
    return 0;
}
