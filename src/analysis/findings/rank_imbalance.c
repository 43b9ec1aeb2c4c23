/* Code on which some ranks spend longer than the others, who then wait for them. */
#include "analysis/findings/ids.h"
#include "analysis/findings/imbalance.h"
#include "base/clock.h"

/* A rank counts as slow too if it is within this part of a late one's lead over the mean. */
#define AS_SLOW_PART 5

/* Only the slowest of each step is blamed, but others that are always as slow hold up no less. */
static void add_ranks_as_slow(id_vec *ranks, const struct profile *profile, uint64_t gain_ns,
                              uint32_t late_process)
{
    const struct parallel *parallel = &profile->parallel;
    uint64_t late_ns = 0;

    vec_each (rank, &parallel->ranks)
        if (rank->process == late_process)
            late_ns = rank->computing_ns;

    uint64_t lead_ns = late_ns - MIN(parallel->mean_computing_ns, late_ns);
    uint64_t margin_ns = lead_ns / AS_SLOW_PART;
    if (lead_ns + margin_ns < gain_ns || gain_ns + margin_ns < lead_ns)
        return;
    vec_each (rank, &parallel->ranks)
        if (rank->computing_ns + margin_ns >= late_ns && rank->computing_ns <= late_ns + margin_ns)
            vec_push(ranks, rank->rank);
}

static char *name_late_ranks(struct finding *finding, const struct profile *profile,
                             const id_vec *tracks)
{
    const struct parallel *parallel = &profile->parallel;
    const struct run *run = profile->run;

    vec_each (track, tracks)
        vec_push(&finding->ranks,
                 (uint32_t)run->processes.items[run->tracks.items[*track].process].rank);
    if (tracks->count)
        add_ranks_as_slow(&finding->ranks, profile, finding->gain_ns,
                          run->tracks.items[tracks->items[0]].process);
    ids_make_set(&finding->ranks);
    vec_push(&finding->evidence,
             (struct evidence){"mean_computing_s", seconds_of_ns(parallel->mean_computing_ns)});
    vec_push(&finding->evidence,
             (struct evidence){"mean_waiting_s", seconds_of_ns(parallel->mean_waiting_ns)});
    if (finding->ranks.count == parallel->ranks.count)
        return must_strdup("each rank in turn");
    return ids_text(&finding->ranks, "rank", "ranks");
}

void find_rank_imbalance(finding_vec *findings, const struct profile *profile)
{
    imbalance_find(findings, profile, AMONG_RANKS, "rank_imbalance", name_late_ranks);
}
