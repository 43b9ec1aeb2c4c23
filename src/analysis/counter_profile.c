#include "analysis/counter_profile.h"

#include "analysis/counter_sets.h"

/* Equal texts of a run have one address. */
static bool are_alike(const struct run_counter_set *a, const struct run_counter_set *b)
{
    if (a->set.source != b->set.source || a->set.architecture != b->set.architecture ||
        a->set.column_count != b->set.column_count || a->why_unavailable != b->why_unavailable)
        return false;
    for (size_t i = 0; i < a->set.column_count; i++) {
        const struct column *left = &a->set.columns[i], *right = &b->set.columns[i];

        if (left->name != right->name || left->formula != right->formula ||
            left->kind != right->kind || left->instances != right->instances ||
            left->uses != right->uses)
            return false;
    }
    return true;
}

void counter_profile_start(struct counter_profile *profile, struct run *run)
{
    *profile = (struct counter_profile){.history = counter_history_of(run)};
    vec_each (set, &run->counter_sets) {
        uint32_t first = 0;

        while (!are_alike(&run->counter_sets.items[first], set))
            first++;
        vec_push(&profile->first_like, first);
    }
}

static struct kernel_counts *counts_of(const struct counter_profile *profile, const struct run *run,
                                       kernel_counts_vec *all, uint32_t set)
{
    vec_each (counts, all)
        if (profile->first_like.items[counts->totals.of - run->counter_sets.items] ==
            profile->first_like.items[set])
            return counts;
    vec_push(all, (struct kernel_counts){.totals = counter_history_totals(profile->history, set)});
    return vec_last(all);
}

void counter_profile_add_kernel(struct counter_profile *profile, const struct run *run,
                                kernel_counts_vec *all, const struct slice *kernel)
{
    for (uint32_t index = 0; profile->history && index < run->counter_sets.count; index++) {
        const struct run_counter_set *set = &run->counter_sets.items[index];

        if (!(set->uses & USE_KERNELS) || !counter_set_covers(run, set, kernel))
            continue;

        struct kernel_counts *counts = counts_of(profile, run, all, index);
        const struct counter_totals *own =
            counter_history_of_kernel(profile->history, index, kernel);
        counts->totals.why_unavailable = set->why_unavailable || own || counts->calls
                                             ? set->why_unavailable
                                             : "no call was counted from its start to its end";
        if (!own)
            continue;
        counter_totals_merge(&counts->totals, own);
        counts->calls++;
        counts->short_calls += counter_history_is_too_short(profile->history, index, kernel);
    }
}

void counter_profile_finish(struct counter_profile *profile, const struct run *run,
                            const struct selection *selection)
{
    for (uint32_t index = 0; profile->history && index < run->counter_sets.count; index++) {
        if (!counter_set_process(run, &run->counter_sets.items[index], selection))
            continue;
        vec_push(&profile->sets, counter_history_totals(profile->history, index));
        counter_history_add_window(profile->history, vec_last(&profile->sets), selection->from,
                                   selection->to);
    }
}

void counter_profile_free(struct counter_profile *profile)
{
    vec_each (totals, &profile->sets)
        counter_totals_free(totals);
    vec_free(&profile->sets);
    vec_free(&profile->first_like);
}

void kernel_counts_free(kernel_counts_vec *all)
{
    vec_each (counts, all)
        counter_totals_free(&counts->totals);
    vec_free(all);
}
