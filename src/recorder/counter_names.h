/*
 * What an event's name means. PAPI defines the presets, and libpfm, as it does for PAPI, encodes
 * the native events. Each is loaded on first use, and PAPI may then change the process.
 */
#pragma once

#include "base/vec.h"
#include "format/wire_counters.h"
#include "recorder/counter_formula.h"

/* Why an event cannot be counted. `why` is empty if it can. */
struct counter_obstacle {
    char why[256];
    const char *fix;
};

struct counter_definition {
    char description[128];
    struct counter_obstacle obstacle;
    size_t term_count;
    struct wire_perf_event terms[FORMULA_MAX_TERMS];
    double weights[FORMULA_MAX_TERMS];
};

/* Fails if it is no event's name. A real event that has no meaning here gets an obstacle. */
int counter_define(const char *name, struct counter_definition *definition);
/* Appends every preset, and every native event of this machine. */
void counter_names_list(text_vec *names);
/* Whether it could load both libraries. */
bool counter_names_load(struct counter_obstacle *obstacle);

PRINTF_LIKE(3, 4)
void counter_obstruct(struct counter_obstacle *obstacle, const char *fix, const char *format, ...);
