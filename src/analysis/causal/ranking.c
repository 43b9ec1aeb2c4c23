#include "analysis/causal/ranking.h"

#include <math.h>
#include <string.h>

#include "base/statistics.h"

#define PERCENT 100.0
/* About how many experiments give a candidate its first useful interval. */
#define FIRST_TRIALS 6.0
#define LEAST_GROWTH 1.5
#define NORMAL_95 1.96

/* What the runs hold for one point. */
struct evidence_of_point {
    trial_vec trials;
    double *sampled_ns, *in_scope_ns; /* by candidate; the second is the length of its runs */
    uint64_t *samples;
    double elapsed_ns, delay_ns, all_sampled_ns;
    uint64_t all_samples;
    uint32_t runs;
    bool has_end_to_end;
};

static struct candidate_samples samples_of(const struct causal_run *run, uint32_t candidate)
{
    return candidate < run->sampled.count ? run->sampled.items[candidate]
                                          : (struct candidate_samples){0};
}

/* By Little's law, the time in flight over the arrivals is the mean latency. */
static struct trial trial_of(const struct causal_run *run, uint32_t series,
                             const struct experiment *experiment,
                             const struct point_progress *progress, enum point_kind kind)
{
    struct candidate_samples all = samples_of(run, experiment->candidate);
    double virtual_ns = (double)experiment_virtual_ns(experiment);
    double selected = (double)experiment->selected_samples;

    return (struct trial){
        .candidate = experiment->candidate,
        /* Such a run has one experiment, so its baselines are the runs around it. */
        .series = experiment->is_end_to_end ? 0 : series,
        .start_ns = run->start_realtime_ns + experiment->start_ns,
        .speedup = experiment->speedup / PERCENT,
        .units = (double)(kind == POINT_LATENCY ? progress->arrivals : progress->visits),
        .cost_ns = kind == POINT_LATENCY ? (double)progress->in_flight_ns : virtual_ns,
        .elapsed_ns = (double)(experiment->end_ns - experiment->start_ns),
        .virtual_ns = virtual_ns,
        .selected_ns = all.count ? selected * (double)all.ns / (double)all.count : 0,
        .selected_samples = selected};
}

static void add_run(struct evidence_of_point *evidence, const struct experiments *all,
                    const struct causal_run *run, uint32_t point)
{
    uint32_t series = 1 + (uint32_t)(run - all->runs.items);
    size_t earlier = evidence->trials.count;
    uint64_t ns = run->ns;

    vec_each (experiment, &run->experiments) {
        ns = MAX(ns, experiment->end_ns);
        vec_each (progress, &experiment->progress) {
            if (progress->point != point)
                continue;

            struct trial trial =
                trial_of(run, series, experiment, progress, all->points.items[point].kind);
            if (trial.units > 0)
                vec_push(&evidence->trials, trial);
            evidence->has_end_to_end |= experiment->is_end_to_end;
        }
    }
    if (evidence->trials.count == earlier)
        return;
    evidence->runs++;
    evidence->elapsed_ns += (double)ns;
    vec_each (experiment, &run->experiments)
        evidence->delay_ns += (double)experiment->delay_ns;
    for (size_t i = 0; i < run->sampled.count; i++) {
        evidence->samples[i] += run->sampled.items[i].count;
        evidence->sampled_ns[i] += (double)run->sampled.items[i].ns;
        evidence->all_samples += run->sampled.items[i].count;
        evidence->all_sampled_ns += (double)run->sampled.items[i].ns;
        evidence->in_scope_ns[i] += run->sampled.items[i].count ? (double)ns : 0;
    }
}

static struct evidence_of_point gather(const struct experiments *all, uint32_t point)
{
    size_t count = all->candidates.count;
    struct evidence_of_point evidence = {.sampled_ns = must_calloc(count + 1, sizeof(double)),
                                         .in_scope_ns = must_calloc(count + 1, sizeof(double)),
                                         .samples = must_calloc(count + 1, sizeof(uint64_t))};

    vec_each (run, &all->runs)
        add_run(&evidence, all, run, point);
    /* A run with another scope says nothing of how much a candidate runs. */
    for (size_t i = 0; i < count; i++)
        if (evidence.in_scope_ns[i] > 0)
            evidence.sampled_ns[i] *= evidence.elapsed_ns / evidence.in_scope_ns[i];
    return evidence;
}

/* One lucky experiment must not lead, so those without an interval come last. */
static int compare_candidates(const void *left, const void *right)
{
    const struct ranked_candidate *a = left, *b = right;
    int order = COMPARE(!!isnan(a->fit->gain.low), !!isnan(b->fit->gain.low));

    order = order ? order : COMPARE(b->fit->gain.value, a->fit->gain.value);
    return order ? order : COMPARE(a->code, b->code);
}

/* How many times its experiments a candidate needs to narrow its margin to the wanted one. */
static double growth_to(const struct candidate_fit *fit, double wanted_margin)
{
    if (isnan(fit->gain.low))
        return fmax(FIRST_TRIALS / fmax(fit->trials, 1), 2);

    /* Part of a margin from few experiments is doubt about their noise, which soon goes. */
    double ratio = gain_margin(fit->gain) / wanted_margin * NORMAL_95 /
                   student_t(0.95, fmax(fit->trials - 2.0, 1));
    return fmax(ratio * ratio, fmax(FIRST_TRIALS / fit->trials, LEAST_GROWTH));
}

/* 1 if its gain is known well, or is known to be on one side of the leader's. */
static double growth_for(const struct ranking *ranking, const struct candidate_fit *fit)
{
    const struct candidate_fit *leader = ranking->ranked.items[0].fit;
    struct gain gain = fit->gain;

    if (gain_margin(gain) <= FIT_WANTED_MARGIN)
        return 1;
    if (fit == leader)
        return gain.low > gain.value / 2 && gain.low > 0
                   ? 1
                   : growth_to(fit, fmax(FIT_WANTED_MARGIN, gain.value / 2));
    if (gain.high < leader->gain.low)
        return 1;
    return growth_to(fit, fmax(FIT_WANTED_MARGIN, (leader->gain.value - gain.value) / 2));
}

static void judge(struct ranking *ranking, const struct evidence_of_point *evidence)
{
    const struct candidate_fit *leader =
        ranking->ranked.count ? ranking->ranked.items[0].fit : NULL;
    /* A latency can be all in code that takes little of the wall time. */
    double whole_ns =
        fmin(evidence->elapsed_ns - evidence->delay_ns,
             ranking->point->kind == POINT_LATENCY ? evidence->all_sampled_ns : INFINITY);
    double growth = leader ? growth_for(ranking, leader) : FIRST_TRIALS;

    for (size_t i = 0; i < ranking->fit.candidates.count; i++) {
        const struct candidate_fit *fit = &ranking->fit.candidates.items[i];

        /* Code cannot gain more time than it takes. */
        if (evidence->samples[i] &&
            ranking->fit.speedup * evidence->sampled_ns[i] < FIT_WANTED_MARGIN * whole_ns)
            continue;
        if (fit->trials)
            growth = fmax(growth, growth_for(ranking, fit));
        else if (evidence->samples[i])
            ranking->untested++;
    }
    if (ranking->untested)
        growth = fmax(growth, 2);
    ranking->verdict = !ranking->fit.baselines ? VERDICT_NO_BASELINE
                       : growth > 1 || !leader ? VERDICT_TOO_FEW
                       : leader->gain.low > 0  ? VERDICT_SETTLED
                                               : VERDICT_NO_GAIN;
    if (ranking->verdict == VERDICT_TOO_FEW) {
        ranking->more_s = (growth - 1) * evidence->elapsed_ns / NS_PER_S;
        ranking->more_runs = ceil((growth - 1) * evidence->runs);
    }
}

static struct ranking rank_point(const struct experiments *all, uint32_t point)
{
    struct evidence_of_point evidence = gather(all, point);
    struct fit_totals totals = {evidence.elapsed_ns, evidence.sampled_ns};
    struct ranking ranking = {.point = &all->points.items[point],
                              .experiments = (uint32_t)evidence.trials.count,
                              .sample_ns = evidence.all_sampled_ns / (double)evidence.all_samples,
                              .more_s = NAN,
                              .more_runs = NAN};

    /* An experiment that spans its run has seen every phase. */
    causal_fit_build(&ranking.fit, &evidence.trials, all->candidates.count,
                     evidence.has_end_to_end ? NULL : &totals);
    for (size_t i = 0; i < all->candidates.count; i++)
        if (ranking.fit.candidates.items[i].trials)
            vec_push(&ranking.ranked, (struct ranked_candidate){&all->candidates.items[i],
                                                                &ranking.fit.candidates.items[i],
                                                                evidence.samples[i]});
    vec_sort(&ranking.ranked, compare_candidates);
    judge(&ranking, &evidence);
    vec_free(&evidence.trials);
    free(evidence.sampled_ns);
    free(evidence.in_scope_ns);
    free(evidence.samples);
    return ranking;
}

static int compare_rankings(const void *left, const void *right)
{
    const struct ranking *a = left, *b = right;

    if (a->point->is_end_to_end != b->point->is_end_to_end)
        return COMPARE(b->point->is_end_to_end, a->point->is_end_to_end);
    if (a->point->kind != b->point->kind)
        return COMPARE(a->point->kind, b->point->kind);
    return a->experiments != b->experiments ? COMPARE(b->experiments, a->experiments)
                                            : strcmp(a->point->name, b->point->name);
}

ranking_vec rankings_of(const struct experiments *experiments)
{
    ranking_vec rankings = {0};

    for (uint32_t point = 0; point < experiments->points.count; point++) {
        struct ranking ranking = rank_point(experiments, point);

        if (ranking.experiments)
            vec_push(&rankings, ranking);
        else
            causal_fit_free(&ranking.fit);
    }
    vec_sort(&rankings, compare_rankings);
    return rankings;
}

void rankings_free(ranking_vec *rankings)
{
    vec_each (ranking, rankings) {
        causal_fit_free(&ranking->fit);
        vec_free(&ranking->ranked);
    }
    vec_free(rankings);
}

bool ranking_is_coarse(const struct ranking *ranking)
{
    return ranking->fit.baseline_ns < ranking->sample_ns;
}

const char *causal_point_kind_name(const struct causal_point *point)
{
    return point->is_end_to_end           ? "end_to_end"
           : point->kind == POINT_LATENCY ? "latency"
                                          : "throughput";
}
