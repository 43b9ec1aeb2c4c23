/* Time in a known line of an inlined function, and a sleep. */
#include "harness.h"

static inline __attribute__((always_inline)) void folded_in(void)
{
    BURN(0.2); /* hot */
}

static KEEP void holder(void)
{
    folded_in(); /* inlined */
}

static void burns(void)
{
    holder(); /* call */
    usleep(100000);
}

MAIN(MODE(burns))
