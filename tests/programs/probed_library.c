/* A library whose constructor and destructor call a function of its own. */
#if __has_attribute(noipa)
#define OPAQUE __attribute__((noipa))
#else
#define OPAQUE __attribute__((noinline))
#endif
#ifndef FACTOR
#define FACTOR 1
#endif

static volatile int total;

int t_library(int amount);

OPAQUE int t_library(int amount)
{
    return total = total + amount * FACTOR;
}

__attribute__((constructor, destructor)) static void at_both_ends(void)
{
    t_library(10);
}
