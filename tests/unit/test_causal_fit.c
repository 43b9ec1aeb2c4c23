/* The fit and the ranking, on generated experiments whose curves are known. */
#include <math.h>

#include "analysis/causal/ranking.h"
#include "base/statistics.h"
#include "unit.h"

#define UNITS 100
#define UNIT_NS 1e6
#define SEEDS 300

enum { CRITICAL, CAPPED, IDLE, CONTENDED, TWO_SLOPES, CANDIDATES };

/* A program, and the machine that it runs on. */
struct world {
    uint64_t seed;
    uint32_t rounds; /* each has one experiment on every candidate, and two baselines */
    double noise;    /* relative */
    double drift;    /* how much slower the last experiment is than the first */
    double spikes;   /* the share of experiments that take up to three times as long */
};

#define assert_near(value, expected, tolerance) \
    do { \
        if (!(fabs((value) - (expected)) <= (tolerance))) \
            fail_msg("%s is %g, not %g", #value, (double)(value), (double)(expected)); \
    } while (0)

static double true_gain(uint32_t candidate, double speedup)
{
    switch (candidate) {
    case CRITICAL:
        return 0.8 * speedup;
    case CAPPED:
        return fmin(speedup, 0.2);
    case CONTENDED:
        return -0.2 * speedup;
    case TWO_SLOPES:
        return 0.6 * fmin(speedup, 0.3) + 0.25 * fmax(speedup - 0.3, 0);
    default:
        return 0;
    }
}

static double uniform(uint64_t *seed)
{
    return ((double)next_random(seed) + 0.5) / 0x1p40;
}

static double normal(uint64_t *seed)
{
    double radius = sqrt(-2 * log(uniform(seed)));

    return radius * cos(2 * M_PI * uniform(seed));
}

static void add_trial(trial_vec *trials, struct world *world, uint32_t candidate, double speedup)
{
    double progress = (double)trials->count / (world->rounds * (CANDIDATES + 2.0));
    double unchanged_ns = UNITS * UNIT_NS * (1 + world->drift * progress);
    double ns =
        unchanged_ns * (1 - true_gain(candidate, speedup) + world->noise * normal(&world->seed));

    if (uniform(&world->seed) < world->spikes)
        ns += unchanged_ns * (0.3 + 1.7 * uniform(&world->seed));
    vec_push(trials, (struct trial){.candidate = candidate,
                                    .start_ns = trials->count,
                                    .speedup = speedup,
                                    .units = UNITS,
                                    .cost_ns = ns,
                                    .elapsed_ns = unchanged_ns,
                                    .virtual_ns = ns});
}

static trial_vec generate(struct world world)
{
    static const double speedups[] = {0.5, 1, 0.25, 0.75, 0.1};
    trial_vec trials = {0};

    for (uint32_t round = 0; round < world.rounds; round++) {
        for (uint32_t candidate = 0; candidate < CANDIDATES; candidate++) {
            if (candidate % 3 == 0)
                add_trial(&trials, &world, candidate, 0);
            add_trial(&trials, &world, candidate, speedups[round % ARRAY_SIZE(speedups)]);
        }
    }
    return trials;
}

static struct causal_fit fit_of(struct world world)
{
    trial_vec trials = generate(world);
    struct causal_fit fit;

    causal_fit_build(&fit, &trials, CANDIDATES, NULL);
    vec_free(&trials);
    return fit;
}

TEST(students_t_is_that_of_the_tables)
{
    assert_near(student_t(0.95, 1), 12.7062, 1e-4);
    assert_near(student_t(0.95, 2), 4.3027, 1e-4);
    assert_near(student_t(0.95, 10), 2.2281, 1e-4);
    assert_near(student_t(0.99, 30), 2.7500, 1e-4);
    assert_near(student_t(0.5, 5), 0.7267, 1e-4);
    assert_near(student_t(0.95, 1e9), 1.9600, 1e-4);
    assert_true(isnan(student_t(0.95, 0)));
    assert_near(variance_sum((struct variance){1, 4}, (struct variance){1, 4}).freedom, 8, 1e-9);
    assert_near(median_of((double[]){9, 1, 4, 2}, 4), 3, 0);
}

TEST(exact_experiments_give_exact_curves)
{
    struct causal_fit fit = fit_of((struct world){.rounds = 20});

    assert_near(fit.speedup, 0.5, 0);
    assert_near(fit.baseline_ns, UNIT_NS, 1e-3);
    assert_near(fit.candidates.items[CAPPED].knee, 0.2, 1e-9);
    for (uint32_t i = 0; i < CANDIDATES; i++) {
        const struct candidate_fit *candidate = &fit.candidates.items[i];

        assert_near(candidate->gain.value, true_gain(i, 0.5), i == TWO_SLOPES ? 0.03 : 1e-6);
        assert_int_equal(candidate->curve.count, 5);
        vec_each (point, &candidate->curve)
            assert_near(point->gain.value, true_gain(i, point->speedup), 1e-6);
    }
    causal_fit_free(&fit);
}

/* Intervals must hold the truth about 95 times in 100, and not by being wide. */
static void check_coverage(struct world world, double widest_margin)
{
    uint32_t covered[CANDIDATES] = {0};
    double margins[CANDIDATES] = {0}, errors[CANDIDATES] = {0};

    for (world.seed = 1; world.seed <= SEEDS; world.seed++) {
        struct causal_fit fit = fit_of(world);

        for (uint32_t i = 0; i < CANDIDATES; i++) {
            struct gain gain = fit.candidates.items[i].gain;

            covered[i] += gain.low <= true_gain(i, 0.5) && true_gain(i, 0.5) <= gain.high;
            margins[i] += gain_margin(gain) / SEEDS;
            errors[i] += (gain.value - true_gain(i, 0.5)) / SEEDS;
        }
        causal_fit_free(&fit);
    }
    for (uint32_t i = 0; i < CANDIDATES; i++) {
        assert_in_range(covered[i], 90 * SEEDS / 100, SEEDS);
        assert_near(margins[i], 0, widest_margin);
        assert_near(errors[i], 0, 0.02);
    }
}

TEST(intervals_hold_the_truth_with_few_experiments)
{
    check_coverage((struct world){.rounds = 4, .noise = 0.05}, 0.15);
}

TEST(intervals_hold_the_truth_with_many)
{
    check_coverage((struct world){.rounds = 60, .noise = 0.05}, 0.04);
}

TEST(drift_is_no_gain)
{
    check_coverage((struct world){.rounds = 20, .noise = 0.03, .drift = 1}, 0.05);
}

TEST(spikes_of_a_busy_machine_are_left_out)
{
    check_coverage((struct world){.rounds = 20, .noise = 0.03, .spikes = 0.1}, 0.06);
}

TEST(code_of_one_phase_gains_only_that_part_of_the_run)
{
    trial_vec trials = generate((struct world){.rounds = 10});
    double sampled_ns[CANDIDATES], elapsed_ns = 0;
    struct causal_fit fit;

    vec_each (trial, &trials) {
        trial->selected_ns = 0.8 * UNITS * UNIT_NS;
        trial->selected_samples = 80;
        elapsed_ns += trial->elapsed_ns;
    }
    for (size_t i = 0; i < CANDIDATES; i++)
        sampled_ns[i] = 0.8 * elapsed_ns * (i == CRITICAL ? 0.25 : 1);
    causal_fit_build(&fit, &trials, CANDIDATES, &(struct fit_totals){elapsed_ns, sampled_ns});
    assert_near(fit.candidates.items[CRITICAL].phase_share, 0.25, 1e-9);
    assert_near(fit.candidates.items[CRITICAL].gain.value, 0.1, 1e-6);
    assert_near(fit.candidates.items[CAPPED].gain.value, 0.2, 1e-6);
    causal_fit_free(&fit);
    vec_free(&trials);
}

TEST(each_run_is_compared_with_its_own_baselines)
{
    trial_vec trials = generate((struct world){.rounds = 10});
    struct causal_fit fit;

    vec_each (trial, &trials) {
        trial->series = (uint32_t)(trial->start_ns / (CANDIDATES + 2));
        trial->cost_ns *= 1 + trial->series % 2;
    }
    causal_fit_build(&fit, &trials, CANDIDATES, NULL);
    assert_near(fit.candidates.items[IDLE].gain.value, 0, 1e-6);
    assert_near(fit.candidates.items[CRITICAL].gain.value, 0.4, 1e-6);
    causal_fit_free(&fit);
    vec_free(&trials);
}

/* With experiments on `only` one candidate, or on all of them if that is CANDIDATES. */
static enum verdict verdict_on(struct world world, uint32_t only, bool has_baselines,
                               double *more_s)
{
    struct experiments *all = must_calloc(1, sizeof(*all));
    struct causal_run *run = vec_at(&all->runs, 0);
    trial_vec trials = generate(world);

    vec_at(&all->candidates, CANDIDATES - 1);
    vec_push(&all->points, (struct causal_point){.name = "step"});
    vec_each (trial, &trials) {
        struct experiment experiment = {.candidate = trial->candidate,
                                        .speedup = (uint32_t)lround(100 * trial->speedup),
                                        .start_ns = run->ns,
                                        .end_ns = run->ns + (uint64_t)trial->cost_ns};

        if (experiment.speedup ? only < CANDIDATES && only != trial->candidate : !has_baselines)
            continue;
        vec_push(&experiment.progress, (struct point_progress){.visits = UNITS});
        vec_push(&run->experiments, experiment);
        run->ns = experiment.end_ns;
    }

    ranking_vec rankings = rankings_of(all);
    enum verdict verdict = rankings.items[0].verdict;
    *more_s = rankings.items[0].more_s;
    if (verdict == VERDICT_SETTLED)
        assert_ptr_equal(rankings.items[0].ranked.items[0].code, &all->candidates.items[CRITICAL]);
    rankings_free(&rankings);
    experiments_free(all);
    vec_free(&trials);
    return verdict;
}

TEST(too_few_experiments_ask_for_about_enough)
{
    struct world world = {.seed = 1, .rounds = 5, .noise = 0.2};
    double more_s, round_s = (CANDIDATES + 2) * UNITS * UNIT_NS / NS_PER_S;

    assert_int_equal(verdict_on(world, CANDIDATES, true, &more_s), VERDICT_TOO_FEW);
    uint32_t more_rounds = (uint32_t)(more_s / round_s);
    world.rounds += more_rounds / 10;
    assert_int_equal(verdict_on(world, CANDIDATES, true, &more_s), VERDICT_TOO_FEW);
    world.rounds += more_rounds;
    assert_int_equal(verdict_on(world, CANDIDATES, true, &more_s), VERDICT_SETTLED);
    assert_true(isnan(more_s));
    assert_int_equal(verdict_on((struct world){.rounds = 2}, CANDIDATES, true, &more_s),
                     VERDICT_TOO_FEW);
    assert_int_equal(verdict_on((struct world){.rounds = 9}, IDLE, true, &more_s), VERDICT_NO_GAIN);
    assert_int_equal(verdict_on((struct world){.rounds = 9}, CANDIDATES, false, &more_s),
                     VERDICT_NO_BASELINE);
}

RUN_TESTS(cmocka_unit_test(students_t_is_that_of_the_tables),
          cmocka_unit_test(exact_experiments_give_exact_curves),
          cmocka_unit_test(intervals_hold_the_truth_with_few_experiments),
          cmocka_unit_test(intervals_hold_the_truth_with_many), cmocka_unit_test(drift_is_no_gain),
          cmocka_unit_test(spikes_of_a_busy_machine_are_left_out),
          cmocka_unit_test(code_of_one_phase_gains_only_that_part_of_the_run),
          cmocka_unit_test(each_run_is_compared_with_its_own_baselines),
          cmocka_unit_test(too_few_experiments_ask_for_about_enough))
