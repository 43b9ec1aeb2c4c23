#include "analysis/lock_profile.h"

#include "analysis/team.h"
#include "base/hash.h"

static void add_up(void *total, const void *added)
{
    struct lock_waits *waits = total;
    const struct lock_waits *more = added;

    waits->count += more->count;
    waits->ns += more->ns;
    waits->start = MIN(waits->start, more->start);
    waits->end = MAX(waits->end, more->end);
}

static void add(struct lock_profile *locks, struct lock_waits more)
{
    uint64_t key = hash_word(map_pair(more.track, more.stack)) + more.label;
    uint32_t link = map_get(&locks->links, key);

    if (link)
        add_up(&locks->waits.items[link - 1], &more);
    else
        map_put(&locks->links, key, 1 + (uint32_t)vec_push(&locks->waits, more));
}

void lock_profile_see_region(struct lock_profile *locks, const struct region *region)
{
    const struct extras *extras = region->extras;

    if (extras && extras->exchanges.count && extras->exchanges.items[0].kind == EXCHANGE_LOCK)
        add(locks,
            (struct lock_waits){region->track, region->stack, region->label, .count = 1,
                                .ns = region->end - region->start, region->start, region->end});
}

/* The threads library repeats nothing else. */
void lock_profile_see_repeat(struct lock_profile *locks, const struct run *run,
                             const struct repeat *repeat)
{
    if (run->labels.items[repeat->label].category == CATEGORY_PTHREAD)
        add(locks,
            (struct lock_waits){repeat->track, repeat->stack, repeat->label,
                                .count = repeat->durations.count,
                                .ns = (uint64_t)repeat->durations.sum, repeat->start, repeat->end});
}

void lock_profile_see_folded(struct lock_profile *locks, const struct folded_calls *calls)
{
    if (calls->exchanges.count && calls->exchanges.items[0].kind == EXCHANGE_LOCK)
        add(locks, (struct lock_waits){
                       calls->track, calls->stack, calls->label, .count = calls->total.count,
                       .ns = (uint64_t)calls->total.sum, calls->first_time, calls->last_time});
}

void lock_profile_merge(struct lock_profile *locks)
{
    team_combine(&locks->waits, offsetof(struct lock_waits, unused), add_up);
    map_free(&locks->links);
}

void lock_profile_free(struct lock_profile *locks)
{
    vec_free(&locks->waits);
    map_free(&locks->links);
}
