#include "recorder/budget.h"

#include "recorder/regions.h"

/* In real code a probe costs more than in the trial, since it also fills caches and predictors. */
#define SAFETY_FACTOR 2.5
/* A thread may save up its allowance for this long, to spend it in a burst. */
#define SAVING_NS (100 * NS_PER_MS)
/* How much cost is watched before each choice. */
#define WATCHED_COST_NS (300 * NS_PER_US)
/* A site with fewer is not frequent, whatever its size. */
#define LEAST_EVENTS 100
/* A function stays on if even this many like it, one inside another, would be inside the budget. */
#define LARGE_NESTING 4

struct candidate {
    uint32_t site;
    double score;
};

void budget_start(struct session *session)
{
    session->budget.share = setting_number(session->settings, SETTING_BUDGET) / 100 / SAFETY_FACTOR;
}

void budget_see_event(struct session *session, struct thread *thread, uint32_t site)
{
    thread->budget.events++;
    if (thread->budget.is_watched)
        budget_see_watched(&session->budget, site);
}

static int compare_candidates(const void *a, const void *b)
{
    return COMPARE(((const struct candidate *)b)->score, ((const struct candidate *)a)->score);
}

static void switch_off(struct session *session, uint32_t site, uint64_t tick)
{
    struct wire_probes *probes = &session->pool.control->probes;
    struct budget *budget = &session->budget;

    if (budget->switched_off_count == WIRE_MAX_SWITCHED_OFF)
        return;
    WRITER_RECORD(&session->writer, RECORD_SWITCHED_OFF,
                  [SWITCHED_OFF_LABEL] = sites_label(session, site), [SWITCHED_OFF_TICK] = tick);
    session->sites.labels.items[site] = SITE_IS_OFF;
    probes->switched_off[budget->switched_off_count++] = site;
}

static void choose(struct session *session, uint64_t tick)
{
    struct budget *budget = &session->budget;
    double event_ticks = cost_of_probe_ticks(session), cost = budget->watched_cost;
    double allowed = budget->share * MAX(budget->watched_ticks - cost, 0);
    VEC(struct candidate) candidates = {0};

    vec_each (site, &budget->used_sites) {
        const struct site_use *use = &budget->uses.items[*site];
        double mean = use->ends ? (double)use->ticks / (double)use->ends : 0;

        if (use->events >= LEAST_EVENTS && mean * budget->share < LARGE_NESTING * 2 * event_ticks)
            vec_push(&candidates,
                     (struct candidate){*site, (double)use->events / (mean + event_ticks)});
    }
    vec_sort(&candidates, compare_candidates);
    for (size_t i = 0; i < candidates.count && cost > allowed; i++) {
        switch_off(session, candidates.items[i].site, tick);
        cost -= (double)budget->uses.items[candidates.items[i].site].events * event_ticks;
    }
    session->pool.control->probes.switched_off_count = budget->switched_off_count;
    vec_each (thread, &session->threads) {
        if (*thread) {
            regions_end_silenced(session, *thread);
            (*thread)->budget.debt = MIN((*thread)->budget.debt, 0);
        }
    }
    vec_each (site, &budget->used_sites)
        budget->uses.items[*site] = (struct site_use){0};
    budget->used_sites.count = 0;
    budget->watched_ticks = budget->watched_cost = 0;
    vec_free(&candidates);
}

void budget_settle(struct session *session, struct thread *thread)
{
    struct budget *budget = &session->budget;
    struct thread_budget *own = &thread->budget;

    if (!budget->share || !own->events)
        return;

    double ns_per_tick = session->timebase.ns_per_tick;
    double cost = (double)own->events * cost_of_probe_ticks(session);
    double ticks = own->tick ? (double)(thread->last_tick - MIN(own->tick, thread->last_tick)) : 0;
    if (own->is_watched) {
        budget->watched_cost += cost;
        budget->watched_ticks += ticks;
    }
    own->debt += cost - budget->share * MAX(ticks - cost, 0);
    own->debt = MAX(own->debt, -budget->share * SAVING_NS / ns_per_tick);
    own->is_watched = own->debt >= 0;
    own->events = 0;
    own->tick = thread->last_tick;
    if (budget->watched_cost * ns_per_tick >= WATCHED_COST_NS)
        choose(session, thread->last_tick);
}
