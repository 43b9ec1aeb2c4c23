/* Lists the CPU counters that PAPI and libpfm know on this machine, and tries each. */
#pragma once

#include <stdbool.h>

struct counter_listing {
    const char *name, *description;
    bool is_available;
    bool can_overflow; /* it can be SAMPLING_OVERFLOW_EVENT here */
    const char *why_not, *fix;
};

/* Presets come first. The texts last only for the call. Fails if there is nothing to list with. */
int counter_list(void (*visit)(void *context, const struct counter_listing *listing),
                 void *context);
