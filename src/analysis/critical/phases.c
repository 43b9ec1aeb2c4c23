#include "analysis/critical/phases.h"

#include <math.h>

/* A thread wakes if it was idle for some bins, and is then busy for some. */
#define IDLE_BINS 2
#define BURST_BINS 4
#define IDLE_SHARE 0.1
#define BURST_SHARE 0.6
#define RUNS_ON_SHARE 0.85
/* A program changes as it runs, so long phases are cut too, if enough samples remain. */
#define STEADY_PHASES 16
#define STEADY_SAMPLES 128
#define BUSIEST_RUNNERS 8
#define END_SAMPLES 3
#define BACKLOG_SAMPLES 8

/* One thread's bins. */
struct life {
    const struct bin *bins;
    size_t count;
    uint32_t first_busy, busy_end; /* bins; equal if it never was busy */
    bool meets_peers, may_be_background;
};

typedef VEC(struct life) life_vec;
typedef VEC(struct runner) runner_vec;

/* What the threads did at the start of a bin. */
struct border {
    bool has_wake, has_stop, has_runner;
    double busy_ns, foreground_ns; /* in the bin */
    uint32_t phase;
};

static life_vec list_lives(const struct activity *activity)
{
    life_vec lives = {0};

    vec_each (bin, &activity->bins) {
        if (!lives.count || vec_last(&lives)->bins->track != bin->track)
            vec_push(&lives, (struct life){.bins = bin});

        struct life *life = vec_last(&lives);
        life->count++;
        life->meets_peers |= bin->meets_peers;
        if (!bin_busy_ns(bin))
            continue;
        life->first_busy = life->busy_end ? life->first_busy : bin->index;
        life->busy_end = bin->index + 1;
    }
    return lives;
}

static double sample_ns_of(const struct activity *activity, uint32_t track)
{
    return (double)MAX(activity->walk->run->sample_period_ns, 1) * activity->walk->stretches[track];
}

static bool lasts_until(const struct activity *activity, const struct life *life, uint32_t end)
{
    double bins =
        END_SAMPLES * sample_ns_of(activity, life->bins->track) / (double)activity->bin_ns;

    return life->busy_end && life->busy_end + ceil(bins) >= end;
}

/* The threads that were busy until their process stopped working. */
struct ending {
    uint32_t busy_end, last_start;
    bool has_main;
};

/*
 * Unlike work does not end at one moment by chance: one thread's end stopped the others. That one
 * is taken to be the main thread, or else the last to start.
 */
static void find_background(const struct activity *activity, life_vec *lives)
{
    const struct run *run = activity->walk->run;
    struct ending *endings = must_calloc(run->processes.count + 1, sizeof(*endings));

    vec_each (life, lives) {
        struct ending *ending = &endings[run->tracks.items[life->bins->track].process];

        ending->busy_end = MAX(ending->busy_end, life->busy_end);
    }
    vec_each (life, lives) {
        const struct track *track = &run->tracks.items[life->bins->track];
        struct ending *ending = &endings[track->process];

        if (!lasts_until(activity, life, ending->busy_end))
            continue;
        ending->has_main |= track->number == (uint64_t)run->processes.items[track->process].pid;
        ending->last_start = MAX(ending->last_start, life->first_busy);
    }
    vec_each (life, lives) {
        const struct track *track = &run->tracks.items[life->bins->track];
        const struct run_process *process = &run->processes.items[track->process];
        const struct ending *ending = &endings[track->process];
        bool was_stopped = lasts_until(activity, life, ending->busy_end) &&
                           (ending->has_main ? track->number != (uint64_t)process->pid
                                             : life->first_busy + BURST_BINS < ending->last_start);
        bool outlives = !process->was_launched &&
                        lasts_until(activity, life, activity->bin_count) &&
                        (!process->has_end || process->end > activity->walk->to);

        life->may_be_background = !life->meets_peers && (was_stopped || outlives);
    }
    free(endings);
}

/* How busy a thread was in `count` bins from `first`, all near its bin `at`. */
static double busy_share(const struct activity *activity, const struct life *life, size_t at,
                         int64_t first, int64_t count)
{
    double ns = 0;

    for (size_t i = at - MIN(at, BURST_BINS); i < MIN(at + BURST_BINS + 1, life->count); i++)
        if (life->bins[i].index >= first && life->bins[i].index < first + count)
            ns += fmin((double)bin_busy_ns(&life->bins[i]),
                       fmax((double)activity->bin_ns - (double)life->bins[i].wait_ns, 0));
    return ns / (double)count / (double)activity->bin_ns;
}

static void mark_borders(const struct activity *activity, const struct life *life,
                         struct border *borders)
{
    for (size_t at = 0; at < life->count; at++) {
        int64_t index = life->bins[at].index;
        double ns = (double)bin_busy_ns(&life->bins[at]);
        bool is_half_busy = 2 * ns >= (double)activity->bin_ns;

        borders[index].busy_ns += ns;
        borders[index].foreground_ns += life->may_be_background ? 0 : ns;
        if (ns <= 0)
            continue;

        bool was_idle = busy_share(activity, life, at, index - IDLE_BINS, IDLE_BINS) < IDLE_SHARE;
        bool goes_idle = busy_share(activity, life, at, index + 1, IDLE_BINS) < IDLE_SHARE;
        if (was_idle && busy_share(activity, life, at, index, BURST_BINS) >= BURST_SHARE)
            borders[index + !is_half_busy].has_wake = true;
        if (goes_idle)
            borders[index + is_half_busy].has_stop = true;
        if (!life->may_be_background && busy_share(activity, life, at, index - BURST_BINS + 1,
                                                   2 * BURST_BINS - 1) >= RUNS_ON_SHARE)
            borders[index].has_runner = true;
    }
}

/* If one thread hands over to another beside a third, as in a pipeline, the third has no part. */
static bool starts_phase(const struct border *border)
{
    return border->has_wake &&
           !(border->has_runner && (border[-1].has_stop || border->has_stop || border[1].has_stop));
}

/* Samples of threads that take turns come in clumps, so what overflows a bin fills the next. */
static double fill_bin(double *backlog_ns, double busy_ns, double bin_ns, const struct run *run)
{
    double ns = fmin(*backlog_ns + busy_ns, bin_ns);

    *backlog_ns = fmin(*backlog_ns + busy_ns - ns, BACKLOG_SAMPLES * (double)run->sample_period_ns);
    return ns;
}

static void cut_phases(struct schedule *schedule, const struct activity *activity,
                       struct border *borders)
{
    const struct run *run = activity->walk->run;
    uint64_t steady_bins = MAX(activity->bin_count / STEADY_PHASES,
                               STEADY_SAMPLES * run->sample_period_ns / activity->bin_ns + 1);
    double backlog_ns = 0, foreground_backlog_ns = 0;

    vec_each (bin, &activity->gpu_bins) {
        borders[bin->index].busy_ns += (double)bin->ns;
        borders[bin->index].foreground_ns += (double)bin->ns;
    }
    for (uint32_t index = 0, start = 0; index < activity->bin_count; index++) {
        uint64_t from = activity_time_of(activity, index),
                 to = activity_time_of(activity, index + 1);
        bool is_long = !run->is_folded && index - start >= steady_bins &&
                       2ULL * (activity->bin_count - index) >= steady_bins;

        if (!index || is_long || (index - start > IDLE_BINS && starts_phase(&borders[index]))) {
            vec_push(&schedule->phases, (struct phase){.from = from});
            start = index;
        }

        struct phase *phase = vec_last(&schedule->phases);
        phase->to = to;
        phase->active_ns += fill_bin(&backlog_ns, borders[index].busy_ns, (double)(to - from), run);
        phase->foreground_ns += fill_bin(&foreground_backlog_ns, borders[index].foreground_ns,
                                         (double)(to - from), run);
        borders[index].phase = (uint32_t)schedule->phases.count - 1;
    }
}

static void find_busiest_gpus(struct schedule *schedule, const struct activity *activity,
                              const struct border *borders)
{
    double ns = 0;

    vec_each (bin, &activity->gpu_bins) {
        struct phase *phase = &schedule->phases.items[borders[bin->index].phase];

        ns = activity_time_of(activity, bin->index) == phase->from ? 0 : ns;
        ns = fmin(ns + (double)bin->ns, (double)(phase->to - phase->from));
        if (ns > phase->gpu_ns) {
            phase->gpu_ns = ns;
            phase->gpu_process = bin->process;
        }
    }
}

/* Recorded waits tell the busy time exactly, if the samples agree that there were no others. */
static void settle_runner(struct runner *runner, double wait_ns, double length_ns)
{
    double exact_ns = fmax(length_ns - wait_ns, 0);
    double waits = fmin((wait_ns + runner->gpu_wait_ns) / length_ns, 1);
    double noise_ns = sqrt(runner->sample_ns * length_ns * waits * (1 - waits)) + runner->sample_ns;

    if (waits > 0 && exact_ns - runner->busy_ns < 3 * noise_ns)
        runner->busy_ns = exact_ns;
    runner->busy_ns = fmin(runner->busy_ns, length_ns);
    runner->gpu_wait_ns = fmin(runner->gpu_wait_ns, runner->busy_ns);
}

static void add_runners(runner_vec *runners, struct schedule *schedule,
                        const struct activity *activity, const struct life *life,
                        const struct border *borders)
{
    uint32_t track = life->bins->track;

    for (size_t at = 0; life->busy_end && at < life->count;) {
        struct runner runner = {borders[life->bins[at].index].phase, track,
                                .sample_ns = sample_ns_of(activity, track), .stands_for = 1,
                                .may_be_background = life->may_be_background};
        struct phase *phase = &schedule->phases.items[runner.phase];
        double wait_ns = 0, length_ns = (double)(phase->to - phase->from);

        for (; at < life->count && borders[life->bins[at].index].phase == runner.phase; at++) {
            runner.busy_ns += (double)bin_busy_ns(&life->bins[at]);
            runner.gpu_wait_ns += (double)life->bins[at].gpu_wait_ns;
            runner.meets_peers |= life->bins[at].meets_peers;
            wait_ns += (double)life->bins[at].wait_ns;
        }
        settle_runner(&runner, wait_ns, length_ns);
        runner.runs_on = !runner.meets_peers && runner.gpu_wait_ns <= 0 &&
                         runner.busy_ns >= RUNS_ON_SHARE * length_ns && at < life->count &&
                         busy_share(activity, life, at, life->bins[at].index - IDLE_BINS,
                                    IDLE_BINS) >= BURST_SHARE;
        if (wait_ns > 0 && !runner.meets_peers)
            phase->lock_users_ns += runner.busy_ns;
        if (runner.busy_ns >= 1)
            vec_push(runners, runner);
    }
}

static int compare_runners(const void *left, const void *right)
{
    const struct runner *a = left, *b = right;

    if (a->phase != b->phase)
        return COMPARE(a->phase, b->phase);
    return a->busy_ns != b->busy_ns ? COMPARE(b->busy_ns, a->busy_ns) : COMPARE(a->track, b->track);
}

/* The busiest, and of the rest one from each of equal shares of their time. */
static void keep_runners(struct schedule *schedule, const struct runner *all, size_t count)
{
    struct phase *phase = &schedule->phases.items[all->phase];
    size_t sure = count <= MOST_RUNNERS ? count : BUSIEST_RUNNERS;
    double share_ns = 0, ns = 0;

    phase->first_runner = (uint32_t)schedule->runners.count;
    for (size_t i = sure; i < count; i++)
        share_ns += all[i].busy_ns / (MOST_RUNNERS - BUSIEST_RUNNERS);
    for (size_t i = 0; i < count && phase->runner_count < MOST_RUNNERS; i++) {
        struct runner runner = all[i];

        if (i >= sure) {
            ns += runner.busy_ns;

            double shares = round(ns / share_ns);
            if (shares < 1)
                continue;
            ns -= shares * share_ns;
            runner.stands_for = shares * share_ns / runner.busy_ns;
        }
        vec_push(&schedule->runners, runner);
        phase->runner_count++;
    }
}

void phases_find(struct schedule *schedule, const struct activity *activity)
{
    struct border *borders = must_calloc(activity->bin_count + 1, sizeof(*borders));
    life_vec lives = list_lives(activity);
    runner_vec runners = {0};

    find_background(activity, &lives);
    vec_each (life, &lives)
        mark_borders(activity, life, borders);
    cut_phases(schedule, activity, borders);
    find_busiest_gpus(schedule, activity, borders);
    vec_each (life, &lives)
        add_runners(&runners, schedule, activity, life, borders);
    vec_sort(&runners, compare_runners);
    for (size_t first = 0, end = 0; first < runners.count; first = end) {
        while (end < runners.count && runners.items[end].phase == runners.items[first].phase)
            end++;
        keep_runners(schedule, &runners.items[first], end - first);
    }
    vec_free(&runners);
    vec_free(&lives);
    free(borders);
}

struct pace phase_pace(const struct schedule *schedule, const struct phase *phase)
{
    double longest_ns = 0, all_ns = 0;
    bool meets_peers = false;

    for (uint32_t i = 0; i < phase->runner_count; i++) {
        const struct runner *runner = &schedule->runners.items[phase->first_runner + i];

        all_ns += runner->busy_ns * runner->stands_for;
        if (runner->busy_ns > longest_ns) {
            longest_ns = runner->busy_ns;
            meets_peers = runner->meets_peers;
        }
    }

    /* Threads that wait for a lock do so while another works. */
    double active_ns =
        fmax(phase->active_ns, fmin(phase->lock_users_ns, (double)(phase->to - phase->from)));
    /* What the busiest of a team waits for is communication, or lateness that is measured. */
    double length_ns = fmax(meets_peers ? phase->gpu_ns : active_ns, longest_ns);
    double turns = meets_peers || all_ns <= longest_ns
                       ? 0
                       : fmin((length_ns - longest_ns) / (all_ns - longest_ns), 1);
    return (struct pace){longest_ns, length_ns, turns};
}
