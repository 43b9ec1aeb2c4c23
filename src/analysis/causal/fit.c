/*
 * Making code faster gains in proportion until another path becomes the longest, and then no more.
 * So the curve is a line with a knee, fitted by least squares. The interval holds every gain that
 * some knee makes plausible, and gives way to the measurements where they contradict that shape.
 */
#include "analysis/causal/fit.h"

#include <math.h>

#include "analysis/causal/baselines.h"

#define CONFIDENCE 0.95
#define KNEES 40
#define LEAST_TRIALS_FOR_INTERVAL 3
#define LEAST_TRIALS_FOR_OUTLIERS 5
#define OUTLIER_PASSES 3
/* Speed-ups this near to the ranking one check the curve there. */
#define NEARBY_SPEEDUP 0.101
/* As a share of the margin there: a little under one standard error. */
#define SHAPE_DOUBT 0.4
/* A smaller correction is within what start-up and the ends of experiments do to the counts. */
#define LEAST_PHASE_CORRECTION 0.1

/* The observations of one candidate, by speed-up. */
struct sample {
    struct observation *items;
    size_t count;
};

struct line {
    double slope, knee;
    double leverage, misfit; /* weighted sums of squares: of the speed-ups, and of the residuals */
};

static double line_at(const struct line *line, double speedup)
{
    return line->slope * fmin(speedup, line->knee);
}

static double residual(const struct line *line, const struct observation *seen)
{
    return seen->gain - line_at(line, seen->trial->speedup);
}

static struct line line_with_knee(struct sample sample, int step)
{
    struct line line = {.knee = (double)step / KNEES};
    double products = 0, squares = 0;

    vec_each (seen, &sample) {
        double x = MIN(seen->trial->speedup, line.knee);
        double weight = seen->is_disturbed ? 0 : seen->weight;

        line.leverage += weight * x * x;
        products += weight * x * seen->gain;
        squares += weight * seen->gain * seen->gain;
    }
    line.slope = products / line.leverage;
    line.misfit = fmax(squares - line.slope * products, 0);
    return line;
}

/* Of those that fit equally well, the straightest. */
static struct line best_line(struct sample sample)
{
    struct line best = line_with_knee(sample, KNEES);

    for (int step = KNEES - 1; step > 0; step--) {
        struct line line = line_with_knee(sample, step);

        if (line.misfit < best.misfit - 1e-12)
            best = line;
    }
    return best;
}

static double selected_share(const struct observation *seen)
{
    return seen->unchanged_ns > 0 ? seen->trial->selected_ns / seen->unchanged_ns : 0;
}

static void mark_disturbed(struct sample sample, const struct baselines *baselines,
                           double usual_share)
{
    struct line line = best_line(sample);
    number_vec residuals = {0};

    vec_each (seen, &sample)
        vec_push(&residuals, residual(&line, seen));

    double centre = median_of(residuals.items, residuals.count);
    double limit = disturbance_limit(fmax(
        robust_deviation(residuals.items, residuals.count, centre), baselines->usual_deviation));
    /* A trial in which the code hardly ran has its own reason to show no gain. */
    vec_each (seen, &sample)
        seen->is_disturbed = residual(&line, seen) < centre - limit &&
                             (selected_share(seen) >= usual_share / 2 || seen->gain < -limit);
    vec_free(&residuals);
}

static struct sample without_disturbed(struct sample sample, const struct baselines *baselines)
{
    struct sample kept = {sample.items, 0};
    number_vec shares = {0};

    if (sample.count < LEAST_TRIALS_FOR_OUTLIERS)
        return sample;
    vec_each (seen, &sample)
        vec_push(&shares, selected_share(seen));

    double usual_share = median_of(shares.items, shares.count);
    for (int pass = 0; pass < OUTLIER_PASSES; pass++)
        mark_disturbed(sample, baselines, usual_share);
    vec_each (seen, &sample)
        if (!seen->is_disturbed)
            kept.items[kept.count++] = *seen;
    vec_free(&shares);
    return kept;
}

/* Of a trial of weight 1. A few trials can agree by chance, so it is at least a baseline's. */
static struct variance trial_noise(struct sample sample, const struct line *line,
                                   const struct baselines *baselines)
{
    bool has_one_speedup = sample.items[0].trial->speedup == vec_last(&sample)->trial->speedup;
    double freedom = (double)sample.count - (has_one_speedup ? 1 : 2), left = 0;

    if (sample.count < LEAST_TRIALS_FOR_INTERVAL || isnan(baselines->noise.value))
        return (struct variance){NAN, NAN};
    vec_each (seen, &sample)
        left += (1 - line_at(line, seen->trial->speedup)) / (double)sample.count;
    return (struct variance){fmax(line->misfit / freedom, left * left * baselines->noise.value),
                             freedom};
}

/* The mean distance from a line. */
static struct gain mean_residual(struct sample sample, const struct line *line,
                                 struct variance noise, const struct baselines *baselines)
{
    double weight = 0, mean = 0;

    vec_each (seen, &sample)
        weight += seen->weight;
    vec_each (seen, &sample) {
        seen->influence = seen->weight / weight;
        mean += seen->influence * residual(line, seen);
    }
    noise.value /= weight;

    double margin = margin_of(
        variance_sum(noise, baselines_variance(baselines, sample.items, sample.count)), CONFIDENCE);
    return (struct gain){mean, mean - margin, mean + margin};
}

static struct gain gain_on_line(struct sample sample, const struct line *best, double speedup,
                                struct variance noise, const struct baselines *baselines)
{
    struct gain gain = {line_at(best, speedup), NAN, NAN};

    vec_each (seen, &sample)
        seen->influence = seen->weight * fmin(seen->trial->speedup, best->knee) / best->leverage;
    noise.value /= best->leverage;

    /* The slope's margin, as the misfit that it adds. Other knees may use up as much. */
    double margin = margin_of(
        variance_sum(noise, baselines_variance(baselines, sample.items, sample.count)), CONFIDENCE);
    double most_misfit = best->misfit + margin * margin * best->leverage;
    for (int step = KNEES; step > 0; step--) {
        struct line line = line_with_knee(sample, step);

        if (!(line.misfit <= most_misfit))
            continue;

        double reach = sqrt((most_misfit - line.misfit) / line.leverage) * fmin(speedup, line.knee);
        gain.low = fmin(gain.low, line_at(&line, speedup) - reach);
        gain.high = fmax(gain.high, line_at(&line, speedup) + reach);
    }
    return gain;
}

static struct sample within(struct sample sample, double speedup, double distance)
{
    struct sample part = {NULL, 0};

    vec_each (seen, &sample)
        if (fabs(seen->trial->speedup - speedup) <= distance && !part.count++)
            part.items = seen;
    return part;
}

static struct gain gain_at(struct sample sample, const struct line *line, double speedup,
                           struct variance noise, const struct baselines *baselines)
{
    struct gain gain = gain_on_line(sample, line, speedup, noise, baselines);
    struct sample nearby = within(sample, speedup, NEARBY_SPEEDUP);

    if (!nearby.count)
        return gain;

    struct gain off = mean_residual(nearby, line, noise, baselines);
    /* A hint that the shape is wrong widens the interval, and proof of it moves the gain. */
    if (fabs(off.value) > SHAPE_DOUBT * gain_margin(off)) {
        gain.low = fmin(gain.low, gain.value + off.low);
        gain.high = fmax(gain.high, gain.value + off.high);
    }
    if (fabs(off.value) > gain_margin(off))
        gain.value += off.value;
    return gain;
}

/*
 * Coz's correction. Code tends to be chosen while it runs, so its experiments show the gain in its
 * own phase. The rate of its samples in them, beside that in the whole run, tells that phase's
 * part.
 */
static double phase_share(struct sample sample, double share_of_whole)
{
    double selected_ns = 0, unchanged_ns = 0, samples = 0;

    vec_each (seen, &sample) {
        selected_ns += seen->trial->selected_ns;
        samples += seen->trial->selected_samples;
        unchanged_ns += seen->unchanged_ns;
    }
    if (!(share_of_whole > 0 && selected_ns > 0 && samples > 0 && unchanged_ns > 0))
        return 1;

    double share = share_of_whole * unchanged_ns / selected_ns;
    return -log(share) > fmax(LEAST_PHASE_CORRECTION, 2 / sqrt(samples)) ? share : 1;
}

static struct gain scaled(struct gain gain, double share)
{
    return (struct gain){gain.value * share, gain.low * share, gain.high * share};
}

static void fit_candidate(struct candidate_fit *fit, struct sample all, double speedup,
                          const struct baselines *baselines, double share_of_whole)
{
    struct sample sample = without_disturbed(all, baselines);
    struct line line = best_line(sample);
    struct variance noise = trial_noise(sample, &line, baselines);

    fit->trials = (uint32_t)sample.count;
    fit->disturbed = (uint32_t)(all.count - sample.count);
    fit->phase_share = phase_share(sample, share_of_whole);
    fit->slope = line.slope * fit->phase_share;
    fit->knee = line.knee;
    fit->gain = scaled(gain_at(sample, &line, speedup, noise, baselines), fit->phase_share);
    for (size_t first = 0; first < sample.count;) {
        double tested = sample.items[first].trial->speedup;
        struct sample alike = within(sample, tested, 0);
        struct gain gain = mean_residual(alike, &(struct line){0}, noise, baselines);

        vec_push(&fit->curve, (struct curve_point){tested, scaled(gain, fit->phase_share),
                                                   (uint32_t)alike.count});
        first += alike.count;
    }
}

static int compare_observations(const void *left, const void *right)
{
    const struct trial *a = ((const struct observation *)left)->trial;
    const struct trial *b = ((const struct observation *)right)->trial;

    if (a->candidate != b->candidate)
        return COMPARE(a->candidate, b->candidate);
    return a->speedup != b->speedup ? COMPARE(a->speedup, b->speedup) : COMPARE(a, b);
}

static double ranking_speedup(const trial_vec *trials)
{
    double nearest = 0;

    vec_each (trial, trials) {
        double closer =
            fabs(nearest - FIT_RANKING_SPEEDUP) - fabs(trial->speedup - FIT_RANKING_SPEEDUP);

        if (trial->speedup > 0 && (nearest == 0 || closer > 0))
            nearest = trial->speedup;
    }
    return nearest > 0 ? nearest : FIT_RANKING_SPEEDUP;
}

void causal_fit_build(struct causal_fit *fit, const trial_vec *trials, size_t candidate_count,
                      const struct fit_totals *totals)
{
    VEC(struct observation) observations = {0};
    struct baselines baselines;
    /* What the runs would have taken with no experiments. */
    double whole_ns = totals ? totals->elapsed_ns : 0;

    baselines_find(&baselines, trials);
    *fit = (struct causal_fit){.speedup = ranking_speedup(trials),
                               .baselines = (uint32_t)baselines.kept.count,
                               .disturbed_baselines = baselines.disturbed,
                               .baseline_ns = baselines.unit_ns,
                               .noise = sqrt(baselines.noise.value)};
    for (size_t i = 0; i < candidate_count; i++)
        vec_push(&fit->candidates,
                 (struct candidate_fit){
                     .gain = {NAN, NAN, NAN}, .slope = NAN, .knee = NAN, .phase_share = 1});
    vec_each (trial, trials) {
        if (!fit->baselines || trial->speedup <= 0 || trial->candidate >= candidate_count ||
            !trial_is_usable(trial))
            continue;
        vec_push(&observations, baselines_compare(&baselines, trial));
        whole_ns += vec_last(&observations)->unchanged_ns - trial->elapsed_ns;
    }
    vec_sort(&observations, compare_observations);
    for (size_t first = 0, end; first < observations.count; first = end) {
        uint32_t candidate = observations.items[first].trial->candidate;

        for (end = first;
             end < observations.count && observations.items[end].trial->candidate == candidate;)
            end++;
        fit_candidate(vec_at(&fit->candidates, candidate),
                      (struct sample){&observations.items[first], end - first}, fit->speedup,
                      &baselines,
                      totals && whole_ns > 0 ? totals->sampled_ns[candidate] / whole_ns : 0);
    }
    vec_free(&observations);
    baselines_free(&baselines);
}

void causal_fit_free(struct causal_fit *fit)
{
    vec_each (candidate, &fit->candidates)
        vec_free(&candidate->curve);
    vec_free(&fit->candidates);
}
