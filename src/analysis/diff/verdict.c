/* Decides whether side B is slower, from the wall and CPU time of whole runs. */
#include <math.h>

#include "analysis/diff/steps.h"

#define CLOCK_GRAIN 1e-6
/* Low, since a busy machine also delays a start and an end, which no thread counts as queued. */
#define LEAST_CPU_SHARE 0.1

struct side_summary {
    double least_wall, most_wall, mean_queued;
    uint64_t first_start, last_start, most_threads;
};

static struct side_summary add_up_side(const struct diff_side *side, struct run_sums *wall,
                                       struct run_sums *cpu)
{
    struct side_summary all = {INFINITY, .first_start = UINT64_MAX};

    vec_each (run, &side->runs) {
        if (run->why_left_out)
            continue;
        run_sums_add(wall, run->wall, false);
        run_sums_add(cpu, run->cpu, false);
        all = (struct side_summary){fmin(all.least_wall, run->wall),
                                    fmax(all.most_wall, run->wall),
                                    all.mean_queued + run->queued / (double)side->used,
                                    MIN(all.first_start, run->start_ns),
                                    MAX(all.last_start, run->start_ns),
                                    MAX(all.most_threads, run->threads)};
    }
    return all;
}

static bool exceeds(const struct change *change, double limit)
{
    return change_share(change, change->delta) > limit;
}

/* A's wall time, less what it spent waiting for a CPU. */
static double unhindered_wall(const struct diff *diff, struct side_summary a)
{
    return diff->wall.mean[SIDE_A] - a.mean_queued;
}

/* More threads may buy speed with CPU time, and a program that mostly sleeps hardly feels it. */
static bool is_slower_by_cpu(const struct diff *diff, struct side_summary a, struct side_summary b)
{
    return diff->cpu.is_significant && exceeds(&diff->cpu, diff->limit) &&
           diff->cpu.mean[SIDE_B] > LEAST_CPU_SHARE * unhindered_wall(diff, a) &&
           b.most_threads <= a.most_threads;
}

static enum diff_verdict verdict_of(struct diff *diff, struct side_summary a, struct side_summary b)
{
    const struct change *wall = &diff->wall, *cpu = &diff->cpu;
    bool is_gross = b.least_wall > (1 + DIFF_GROSS_LIMIT) * a.most_wall;

    if (exceeds(wall, diff->limit) && (wall->is_significant || is_gross || !diff->knows_noise)) {
        /* A lone thread cannot keep itself from a CPU, as several can. */
        diff->blames_machine =
            b.most_threads == 1 && !exceeds(cpu, diff->limit) &&
            change_share(wall, wall->delta - (b.mean_queued - a.mean_queued)) <= diff->limit;
        return diff->blames_machine ? DIFF_INCONCLUSIVE : DIFF_REGRESSION;
    }
    if (!diff->knows_noise)
        return DIFF_INCONCLUSIVE;
    /* Other jobs may have held up A by as much as B is slower. */
    diff->is_judged_by_cpu =
        a.most_threads == 1 && is_slower_by_cpu(diff, a, b) &&
        wall->delta - (b.mean_queued - a.mean_queued) > diff->limit * unhindered_wall(diff, a);
    if (diff->is_judged_by_cpu)
        return DIFF_REGRESSION;
    if (wall->is_significant)
        return exceeds(wall, -diff->limit) ? DIFF_UNCHANGED : DIFF_FASTER;
    if (change_share(wall, wall->delta + wall->margin) <= diff->limit)
        return DIFF_UNCHANGED;
    /* Other jobs blur wall time more than CPU time. */
    diff->is_judged_by_cpu = is_slower_by_cpu(diff, a, b);
    return diff->is_judged_by_cpu ? DIFF_REGRESSION : DIFF_INCONCLUSIVE;
}

/* For a margin as small as the limit, or as the slowdown that was seen if that is larger. */
static size_t runs_needed(const struct diff *diff)
{
    double runs = (double)MIN(diff->sides[SIDE_A].used, diff->sides[SIDE_B].used);
    double wanted = fmax(diff->limit * diff->wall.mean[SIDE_A], diff->wall.delta);
    double needed = ceil(runs * pow(diff->wall.margin / wanted, 2));

    return (size_t)fmin(fmax(needed, 2 * runs), DIFF_MOST_RUNS_ADVISED);
}

void diff_judge(struct diff *diff, double limit)
{
    struct run_sums wall[SIDES] = {0}, cpu[SIDES] = {0};
    struct side_summary a = add_up_side(&diff->sides[SIDE_A], &wall[SIDE_A], &cpu[SIDE_A]);
    struct side_summary b = add_up_side(&diff->sides[SIDE_B], &wall[SIDE_B], &cpu[SIDE_B]);

    diff->knows_noise = diff->sides[SIDE_A].used > 1 || diff->sides[SIDE_B].used > 1;
    diff->limit = !isnan(limit) ? limit : diff->knows_noise ? DIFF_DEFAULT_LIMIT : DIFF_GROSS_LIMIT;
    diff->wall = diff_test(diff, wall, CLOCK_GRAIN, 0);
    diff->cpu = diff_test(diff, cpu, CLOCK_GRAIN, 0);
    diff->verdict = verdict_of(diff, a, b);
    if (diff->verdict == DIFF_INCONCLUSIVE && diff->knows_noise && !diff->blames_machine)
        diff->runs_needed = runs_needed(diff);
    if (diff->knows_noise && (diff->verdict == DIFF_REGRESSION || diff->verdict == DIFF_FASTER) &&
        (a.last_start < b.first_start || b.last_start < a.first_start))
        vec_push(&diff->warnings, must_strdup("one side ran after the other, so a drift in the "
                                              "machine's speed counts too; run them in turns"));
}
