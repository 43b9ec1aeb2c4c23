/* timemory's components: their names, and what each is computed from. */
#pragma once

#include "analysis/call_profile.h"
#include "format/measures.h"

enum component_form {
    FORM_TIME,  /* the rows' own time */
    FORM_SHARE, /* that, as a share of the thread's */
    FORM_CALLS,
    FORM_AMOUNT,      /* how much its measures grew, each on its own */
    FORM_WITH_RATE,   /* that, and the same by wall time */
    FORM_UTILIZATION, /* CPU time as a share of wall time */
    FORM_LEVEL,       /* the highest reading */
    FORM_TRAFFIC,     /* the bytes in the rows, of which only sums are kept */
    FORM_COUNTERS,    /* how much each CPU counter grew */
};

struct component {
    const char *id;   /* in TIMEMORY_COMPONENTS */
    const char *name; /* of its files, and in the METRIC column */
    const char *key;  /* in JSON */
    int number;       /* in timemory's enumeration; 0 if it has none */
    enum component_form form;
    const char *description;
    enum measure first_measure, last_measure;
    const char *rate; /* the name of that metric */
    enum tree_kind tree;
    const char *without_waits; /* the description if waits were not sampled, where that differs */
};

extern const struct component components[];
extern const size_t component_count;

enum quantity { QUANTITY_COUNT, QUANTITY_TIME, QUANTITY_MEMORY, QUANTITY_RATE, QUANTITY_PERCENT };

/* One of the values that a component has for each row. */
struct metric {
    const char *name;
    enum component_form form; /* FORM_WITH_RATE stands for the rate alone */
    enum quantity quantity;
    uint32_t label;
};

typedef VEC(struct metric) metric_vec;

/* That of its first metric; a count for CPU counters. */
enum quantity component_quantity(const struct component *component);
/* Those that the run has labels for. */
metric_vec component_metrics(const struct component *component, const struct run *run);
/* Whether its values in JSON are lists, however many metrics it has. */
bool component_has_lists(const struct component *component);
