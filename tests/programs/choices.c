/* Functions of each kind that a rule of sonde instrument tells apart. It prints one sum. */
#include <stdio.h>
#include <stdlib.h>

#define KEPT __attribute__((noinline))

int in_library(int value);

static volatile int sum;

KEPT void inner(int value)
{
    sum += value;
}

KEPT void outer(int value)
{
    inner(value);
    sum++;
}

KEPT void large(void)
{
    __asm__(".rept 1100; incl %0; .endr" : "+m"(sum));
}

KEPT void looping(int count)
{
    for (int i = 0; i < count; i++)
        sum += i;
}

KEPT static void helper(void)
{
    sum += 2;
}

KEPT __attribute__((weak)) void weakling(void)
{
    sum += 3;
}

KEPT __attribute__((visibility("protected"))) void guarded(void)
{
    sum += 4;
}

KEPT void _private(void)
{
    sum += 5;
}

KEPT void through_pointer(void (*function)(void))
{
    function();
    sum++;
}

KEPT double divide(double dividend, const double *divisor)
{
    return dividend / *divisor + sum;
}

KEPT void calls_library(void)
{
    sum += in_library(sum) & 1;
}

KEPT void never_called(void)
{
    sum += 6;
}

int main(int argc, char **argv)
{
    for (int i = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 17; i > 0; i--)
        outer(i & 7);
    large();
    looping(10);
    helper();
    helper();
    weakling();
    guarded();
    through_pointer(_private);
    calls_library();
    printf("%g %s\n", divide(1, &(double){2}), getenv("GREETING") ? getenv("GREETING") : "");
    return 0;
}
