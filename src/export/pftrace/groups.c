#include "export/pftrace/groups.h"

#include "export/pftrace/annotations.h"

/* More titles than this, side by side in one group, share one summary. */
#define MOST_TITLES 256
#define OTHER_TITLES UINT32_MAX

static uint32_t take_summary(struct summary_pool *pool, struct slice_summary summary)
{
    uint32_t id = pool->first_free;

    if (id)
        pool->first_free = pool->summaries.items[id].next;
    else
        id = (uint32_t)MAX(pool->summaries.count, 1);
    *vec_at(&pool->summaries, id) = summary;
    return id;
}

static void release_summary(struct summary_pool *pool, uint32_t id)
{
    pool->summaries.items[id].next = pool->first_free;
    pool->first_free = id;
}

/* Puts one summary in a list. If it joins another, what is inside it is left as a step. */
static void join(struct summary_pool *pool, uint32_t *link, uint32_t id)
{
    struct slice_summary *all = pool->summaries.items, *more = &all[id];

    for (size_t passed = 0; *link && all[*link].title != more->title;) {
        if (++passed == MOST_TITLES)
            more->title = OTHER_TITLES;
        if (all[*link].title != more->title)
            link = &all[*link].next;
    }
    if (!*link) {
        more->next = 0;
        *link = id;
        return;
    }
    all[*link].calls += more->calls;
    all[*link].ns += more->ns;
    if (more->inner)
        vec_push(&pool->steps, (struct summary_step){*link, .list = more->inner});
    release_summary(pool, id);
}

void group_add(struct summary_pool *pool, struct slice_group *group, uint32_t title, uint64_t start,
               uint64_t end, struct slice_group *inside)
{
    if (!group->first)
        group->start = start;
    join(pool, &group->first,
         take_summary(
             pool, (struct slice_summary){title, 0, inside ? inside->first : 0, 1, end - start}));
    if (inside)
        inside->first = 0;
    while (pool->steps.count) {
        struct summary_step step = pool->steps.items[--pool->steps.count];

        for (uint32_t id = step.list, next; id; id = next) {
            next = pool->summaries.items[id].next;
            join(pool, &pool->summaries.items[step.summary].inner, id);
        }
    }
}

static void begin_summary(struct pftrace_exporter *exporter, struct pftrace_row *row, uint64_t time,
                          const struct slice_summary *summary)
{
    struct pftrace_title title = pftrace_merged_title(exporter, summary->title);
    struct pftrace_event packet = pftrace_open_event(exporter, row, TYPE_SLICE_BEGIN, time, &title);

    /* Without this the slice would mislead, so it stays even if other annotations go. */
    pftrace_annotate(&exporter->file.packets, "merged", ANNOTATION_UINT, summary->calls);
    if (summary->title < exporter->run->labels.count)
        pftrace_annotate_switching_off(exporter, summary->title);
    pftrace_close_event(exporter, packet);
}

void group_draw(struct summary_pool *pool, struct slice_group *group,
                struct pftrace_exporter *exporter, struct pftrace_row *row)
{
    vec_push(&pool->steps,
             (struct summary_step){.list = group->first, .time = MAX(group->start, row->time)});
    group->first = 0;
    while (pool->steps.count) {
        struct summary_step *step = vec_last(&pool->steps);
        uint32_t id = step->list;

        if (!id) {
            if (step->summary && !pftrace_only_counts(exporter, 2))
                pftrace_end_slice(exporter, row, step->end);
            pool->steps.count--;
            continue;
        }

        struct slice_summary summary = pool->summaries.items[id];
        uint64_t start = step->time;
        step->list = summary.next;
        step->time += summary.ns;
        release_summary(pool, id);
        if (!pftrace_only_counts(exporter, 0))
            begin_summary(exporter, row, start, &summary);
        vec_push(&pool->steps, (struct summary_step){id, summary.inner, start, start + summary.ns});
    }
}

void summary_pool_free(struct summary_pool *pool)
{
    vec_free(&pool->summaries);
    vec_free(&pool->steps);
}
