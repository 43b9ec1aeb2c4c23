/* Takes a set of stacks out of each phase, and sees how much sooner the phase would end. */
#include <math.h>

#include "analysis/critical/phases.h"
#include "analysis/profile.h"

#define NEARLY_ALL 0.99

/* A set's time on one runner. */
struct cut {
    uint32_t group, runner;
    double ns;
};

struct trial {
    const struct schedule *schedule;
    uint32_t mark;   /* the group, plus one */
    uint32_t *marks; /* by track: the thread runs the set at some time */
    double *lead_ns; /* by track: how much it has saved that the run could not use yet */
    double gain_ns;
    double mean_ns, most_ns; /* among peers: the mean time in the set, and a bound on the gain */
};

/*
 * The slowest of many threads is always one whose samples erred on the high side. So times that
 * differ by no more than sampling explains are taken to be equal.
 */
static void even_out(const struct trial *trial, const struct runner *runners, size_t count,
                     double *cut_ns)
{
    double mean = 0, members = 0, surprise = 0;
    bool is_member[MOST_RUNNERS];

    for (size_t i = 0; i < count; i++) {
        /* If a thread did nothing else, its samples cannot have misled. */
        is_member[i] = trial->marks[runners[i].track] == trial->mark &&
                       cut_ns[i] < NEARLY_ALL * runners[i].busy_ns;
        members += is_member[i];
        mean += is_member[i] ? cut_ns[i] : 0;
    }
    if (members < 2 || mean <= 0)
        return;
    mean /= members;
    for (size_t i = 0; i < count; i++) {
        const struct runner *runner = &runners[i];
        double spread = mean * (1 - mean / fmax(runner->busy_ns, mean)) + runner->sample_ns;

        if (is_member[i])
            surprise += (cut_ns[i] - mean) * (cut_ns[i] - mean) / (spread * runner->sample_ns);
    }
    if (surprise > members - 1 + 4 * sqrt(2 * (members - 1)))
        return;
    for (size_t i = 0; i < count; i++)
        if (is_member[i])
            cut_ns[i] = fmin(mean, runners[i].busy_ns);
}

/* Gives whether any thread takes a lead into the next phase. */
static bool try_phase(struct trial *trial, const struct phase *phase, double *cut_ns)
{
    const struct runner *runners = &trial->schedule->runners.items[phase->first_runner];
    struct pace pace = phase_pace(trial->schedule, phase);
    double left_ns = phase->gpu_ns, largest_ns = 0, all_ns = 0, peers = 0, peers_ns = 0;
    bool has_lead = false;

    for (uint32_t i = 0; i < phase->runner_count; i++) {
        const struct runner *runner = &runners[i];

        all_ns += cut_ns[i] * runner->stands_for;
        peers += runner->meets_peers ? runner->stands_for : 0;
        peers_ns += runner->meets_peers ? cut_ns[i] * runner->stands_for : 0;
    }
    even_out(trial, runners, phase->runner_count, cut_ns);
    for (uint32_t i = 0; i < phase->runner_count; i++) {
        cut_ns[i] += trial->lead_ns[runners[i].track];
        largest_ns = fmax(largest_ns, cut_ns[i]);
        left_ns = fmax(left_ns, runners[i].busy_ns - cut_ns[i]);
    }

    double gain_ns = fmin(pace.length_ns - left_ns, fmax(largest_ns, pace.turns * all_ns));
    trial->gain_ns += gain_ns;
    trial->mean_ns += peers > 0 ? peers_ns / peers : gain_ns;
    trial->most_ns += (double)(phase->to - phase->from) - left_ns;
    for (uint32_t i = 0; i < phase->runner_count; i++) {
        double lead_ns = runners[i].runs_on ? fmax(cut_ns[i] - gain_ns, 0) : 0;

        trial->lead_ns[runners[i].track] = lead_ns;
        has_lead |= lead_ns > 0;
    }
    return has_lead;
}

static void forget_leads(struct trial *trial, const struct phase *phase)
{
    for (uint32_t i = 0; i < phase->runner_count; i++)
        trial->lead_ns[trial->schedule->runners.items[phase->first_runner + i].track] = 0;
}

static void try_group(struct trial *trial, const struct cut *cuts, const struct cut *end)
{
    const struct schedule *schedule = trial->schedule;
    const struct runner *runners = schedule->runners.items;
    const struct phase *phases = schedule->phases.items;
    uint32_t first = runners[cuts->runner].phase, id = first;
    bool has_lead = false;

    trial->mark = cuts->group + 1;
    trial->gain_ns = trial->mean_ns = trial->most_ns = 0;
    for (const struct cut *cut = cuts; cut < end; cut++)
        trial->marks[runners[cut->runner].track] = trial->mark;
    for (; id < schedule->phases.count && (has_lead || cuts < end); id++) {
        double cut_ns[MOST_RUNNERS] = {0};

        if (!has_lead && runners[cuts->runner].phase != id)
            continue;
        for (; cuts < end && runners[cuts->runner].phase == id; cuts++)
            cut_ns[cuts->runner - phases[id].first_runner] += cuts->ns;
        has_lead = phases[id].runner_count && try_phase(trial, &phases[id], cut_ns);
    }
    for (; first < id; first++)
        forget_leads(trial, &phases[first]);
}

static int compare_cuts(const void *left, const void *right)
{
    const struct cut *a = left, *b = right;

    if (a->group != b->group || a->runner != b->runner)
        return COMPARE(map_pair(a->group, a->runner), map_pair(b->group, b->runner));
    return COMPARE(a->ns, b->ns);
}

void critical_gains(const struct profile *profile, const uint32_t *group_by_stack,
                    size_t group_count, uint64_t *gains_ns)
{
    const struct critical_path *path = &profile->critical;
    const struct run *run = profile->run;
    struct trial trial = {.schedule = path->schedule,
                          .marks = must_calloc(run->tracks.count + 1, sizeof(uint32_t)),
                          .lead_ns = must_calloc(run->tracks.count + 1, sizeof(double))};
    VEC(struct cut) cuts = {0};

    /* Each group starts with its measured lateness. */
    memset(gains_ns, 0, group_count * sizeof(*gains_ns));
    for (size_t stack = 0; stack < run->stacks.count; stack++)
        if (group_by_stack[stack] < group_count)
            gains_ns[group_by_stack[stack]] += path->late_ns[stack];
    vec_each (effort, &path->schedule->efforts)
        if (group_by_stack[effort->stack] < group_count)
            vec_push(&cuts,
                     (struct cut){group_by_stack[effort->stack], effort->runner, effort->ns});
    vec_sort(&cuts, compare_cuts);
    for (size_t first = 0, end = 0; first < cuts.count; first = end) {
        uint64_t *gain_ns = &gains_ns[cuts.items[first].group];

        while (end < cuts.count && cuts.items[end].group == cuts.items[first].group)
            end++;
        try_group(&trial, &cuts.items[first], &cuts.items[end]);

        /* Phases hide lateness that moves from peer to peer. It is the slowest minus the mean. */
        double late_ns = *gain_ns ? fmin((double)*gain_ns + trial.mean_ns, trial.most_ns) : 0;
        *gain_ns = (uint64_t)llround(fmax(fmax(trial.gain_ns, late_ns), 0));
    }
    vec_free(&cuts);
    free(trial.marks);
    free(trial.lead_ns);
}
