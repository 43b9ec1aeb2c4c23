/* Spends its time in known places: `causal_places SECONDS [LIBRARY]`. Marked lines are looked up.
 */
#include <dlfcn.h>
#include <sonde.h>
#include <stdlib.h>
#include <time.h>

#define SPIN() \
    for (volatile int i = 0; i < 100000; i++) \
    __asm__ volatile("")

#ifdef LIBRARY
void LIBRARY(void)
{
    SPIN();
}
#else
void linked_work(void);

static inline __attribute__((always_inline)) void inlined_work(void) /* declares inlined */
{
    SPIN(); /* spins inlined */
}

__attribute__((noinline)) void _internal_work(void)
{
    SPIN();
}

__attribute__((noinline)) void own_work(void)
{
    SPIN(); /* spins own */
    inlined_work();
}

__attribute__((noinline)) void calls_out(void (*opened_work)(void))
{
    linked_work();    /* calls linked */
    _internal_work(); /* calls internal */
    if (opened_work)
        opened_work();
    __asm__ volatile("");
}

int main(int count, char **words)
{
    void *opened = count > 2 ? dlopen(words[2], RTLD_NOW) : NULL;
    void (*opened_work)(void) = opened ? dlsym(opened, "opened_work") : NULL;

    while ((double)clock() < strtod(words[1], NULL) * CLOCKS_PER_SEC) {
        own_work();
        calls_out(opened_work);
        if (!getenv("NO_PROGRESS"))
            sonde_progress("round");
    }
    return 0;
}
#endif
