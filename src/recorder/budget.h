/*
 * Keeps the cost of the probes inside the user's budget. Each thread earns an allowance as time
 * passes. The sites of the threads that have overdrawn theirs are watched for a moment, and those
 * that are hit most often for the least time are switched off.
 */
#pragma once

#include "base/vec.h"

struct session;
struct thread;

struct site_use {
    uint64_t events, ends, ticks;
};

struct budget {
    double share;              /* of the program's own time; 0 if there is no budget */
    VEC(struct site_use) uses; /* by site, while watched */
    id_vec used_sites;
    double watched_ticks, watched_cost;
    uint32_t switched_off_count;
};

struct thread_budget {
    bool is_watched;
    uint64_t events, tick; /* since it was last settled */
    double debt;           /* in ticks */
};

void budget_start(struct session *session);
/* After each piece of a thread's events. */
void budget_settle(struct session *session, struct thread *thread);
/* For a site that is on. */
void budget_see_event(struct session *session, struct thread *thread, uint32_t site);

static inline void budget_see_watched(struct budget *budget, uint32_t site)
{
    if (!vec_at(&budget->uses, site)->events++)
        vec_push(&budget->used_sites, site);
}

/* After its event has been seen. */
static inline void budget_see_end(struct budget *budget, uint32_t site, uint64_t ticks)
{
    budget->uses.items[site].ends++;
    budget->uses.items[site].ticks += ticks;
}
