/*
 * Short slices that are drawn together: one summary for each path of names, as long as its calls
 * were in all, end to end from the first one's start.
 */
#pragma once

#include "export/pftrace/events.h"

/* A zeroed one is empty. */
struct slice_group {
    uint32_t first; /* a summary */
    uint64_t start;
};

/* The calls with one title, inside those of another summary. */
struct slice_summary {
    uint32_t title;
    uint32_t next, inner; /* 0 is none */
    uint64_t calls, ns;
};

/* A list of summaries that is being joined to those in `summary`, or drawn in it from `time`. */
struct summary_step {
    uint32_t summary, list;
    uint64_t time, end;
};

/* The summaries of all groups. A zeroed one is empty. */
struct summary_pool {
    VEC(struct slice_summary) summaries;
    uint32_t first_free;
    VEC(struct summary_step) steps;
};

/* Adds a call, and empties the group of those inside it, which may be NULL. */
void group_add(struct summary_pool *pool, struct slice_group *group, uint32_t title, uint64_t start,
               uint64_t end, struct slice_group *inside);
/* Empties it. */
void group_draw(struct summary_pool *pool, struct slice_group *group,
                struct pftrace_exporter *exporter, struct pftrace_row *row);
void summary_pool_free(struct summary_pool *pool);
