/* A library that records and works in its constructor. -DNAME names its one function. */
#include <sonde.h>

#include "harness.h"

#ifndef NAME
#define NAME first_library
#endif
#ifndef CONSTRUCTOR_SECONDS
#define CONSTRUCTOR_SECONDS 0
#endif

static KEEP void NAME(void)
{
    BURN(0.002);
}

void (*const entry)(void) = NAME;

static KEEP __attribute__((constructor)) void construct(void)
{
    sonde_push("constructor");
    work(CONSTRUCTOR_SECONDS);
    sonde_pop();
}
