/* Resolves the settings into sets of counters for each GPU. It runs in the counting process. */
#pragma once

#include "recorder/counting_columns.h"
#include "settings/settings.h"

typedef VEC(struct set_plan *) set_plans;

/* Sets that one pass can count. Whatever is left out has been told to the recorder. */
set_plans counting_plan(const struct settings *settings, struct counting_search *search);

/* The hardware takes multiples of 32. */
static inline uint64_t counting_round_cycles(uint64_t cycles)
{
    return MAX((cycles + 16) / 32, 1) * 32;
}
