/* The choice of experiments, played against programs whose gains are known. */
#include <math.h>

#include "analysis/causal/fit.h"
#include "recorder/causal/choice.h"
#include "unit.h"

#define UNKNOWN(share) \
    { \
        share, NAN, NAN \
    }

struct counts {
    uint32_t by_candidate[8], by_speedup[101], longest_without_baseline;
    uint64_t digest;
};

static struct counts play(uint64_t seed, const char *speedups, const struct evidence evidence[],
                          size_t count)
{
    struct counts counts = {0};
    struct chooser chooser;
    struct choice choice;

    chooser_init(&chooser, seed, speedups);
    for (uint32_t i = 0, run = 0; i < 600; i++) {
        assert_true(chooser_next(&chooser, evidence, count, &choice));
        counts.by_candidate[choice.candidate] += choice.speedup != 0;
        counts.by_speedup[choice.speedup]++;
        counts.digest = counts.digest * 1009 + choice.candidate * 101UL + choice.speedup;
        run = choice.speedup ? run + 1 : 0;
        counts.longest_without_baseline = MAX(counts.longest_without_baseline, run);
    }
    chooser_free(&chooser);
    return counts;
}

static const struct evidence fresh[] = {UNKNOWN(0.4), UNKNOWN(0.4), UNKNOWN(0), UNKNOWN(0.002)};

TEST(a_seed_fixes_the_choices)
{
    assert_int_equal(play(7, "", fresh, 4).digest, play(7, "", fresh, 4).digest);
    assert_int_not_equal(play(7, "", fresh, 4).digest, play(8, "", fresh, 4).digest);
}

TEST(baselines_are_interleaved_and_half_speed_is_tried_most)
{
    struct counts counts = play(1, "", fresh, 4);

    assert_int_equal(counts.longest_without_baseline, 3);
    assert_in_range(counts.by_speedup[0], 170, 230);
    assert_in_range(counts.by_speedup[50], 140, 180);
    assert_in_range(counts.by_speedup[25], 70, 90);
    assert_in_range(counts.by_speedup[100], 70, 90);
}

TEST(fixed_speedups_are_the_only_ones_beside_baselines)
{
    struct counts counts = play(1, "0,10,30", fresh, 4);

    assert_int_equal(counts.by_speedup[0] + counts.by_speedup[10] + counts.by_speedup[30], 600);
    assert_in_range(counts.by_speedup[10] - counts.by_speedup[30], 0, 3);
    assert_int_equal(play(1, "0", fresh, 4).by_speedup[0], 600);
}

TEST(code_that_hardly_runs_is_hardly_tried)
{
    struct counts counts = play(1, "", fresh, 4);
    struct chooser chooser = {0};
    struct choice choice;

    assert_int_equal(counts.by_candidate[2], 0);
    assert_in_range(counts.by_candidate[3], 0, 2);
    assert_false(chooser_next(&chooser, &fresh[2], 1, &choice));
    assert_false(chooser_only(&chooser, &fresh[2], 1, &choice));
    chooser_free(&chooser);
}

TEST(experiments_go_to_ranks_in_doubt)
{
    const struct evidence evidence[] = {
        {0.9, 0.40, 0.03}, {0.9, 0.20, 0.03}, {0.9, 0.22, 0.03}, {0.9, 0, 0.03}, {0.9, 0, 0.03}};
    struct counts counts = play(1, "", evidence, 5);

    for (size_t settled = 0; settled < 5; settled += settled ? 1 : 3)
        assert_true(MIN(counts.by_candidate[1], counts.by_candidate[2]) >
                    3 * counts.by_candidate[settled]);
}

TEST(a_whole_run_gets_the_speedup_that_was_asked_for)
{
    uint32_t chosen[4] = {0};

    for (uint64_t seed = 1; seed <= 100; seed++) {
        struct chooser chooser;
        struct choice choice;

        chooser_init(&chooser, seed, "35");
        assert_true(chooser_only(&chooser, fresh, 4, &choice));
        assert_int_equal(choice.speedup, 35);
        chosen[choice.candidate]++;
        chooser_free(&chooser);
    }
    assert_in_range(chosen[0], 35, 65);
    assert_in_range(chosen[1], 35, 65);
    assert_int_equal(chosen[2], 0);
}

/* The two that take the most time are off the critical path. */
static const double shares[] = {0.30, 0.22, 0.14, 0.9, 0.8, 0.05, 0.03, 0.02, 0.01, 0.01};
static const double slopes[] = {0.30, 0.22, 0.14, 0, 0, 0.05, 0.03, 0.02, 0.01, 0.01};
#define CANDIDATES ARRAY_SIZE(shares)

static double uniform(uint64_t *seed)
{
    return (double)(next_random(seed) % 1000000) / 1e6;
}

/* As Coz: the code under a random sample, and a baseline half of the time. */
static struct choice choose_blindly(uint64_t *seed)
{
    struct choice choice = {0, next_random(seed) % 2 ? 5 + 5 * (next_random(seed) % 20) : 0};
    double total = 0;

    for (uint32_t i = 0; i < CANDIDATES; i++)
        if (uniform(seed) * (total += shares[i]) <= shares[i])
            choice.candidate = i;
    return choice;
}

static bool has_top_three_apart(const struct evidence evidence[])
{
    for (size_t i = 0; i < 2; i++)
        if (!(evidence[i].gain - evidence[i].margin >
              evidence[i + 1].gain + evidence[i + 1].margin))
            return false;
    return true;
}

static uint32_t experiments_to_rank(uint64_t seed, bool is_blind)
{
    struct evidence evidence[CANDIDATES];
    struct chooser chooser;
    trial_vec trials = {0};

    chooser_init(&chooser, seed, "");
    for (size_t i = 0; i < CANDIDATES; i++)
        evidence[i] = (struct evidence)UNKNOWN(shares[i]);
    while (trials.count < 2000 && !has_top_three_apart(evidence)) {
        struct choice choice = choose_blindly(&seed);
        double noise = (uniform(&seed) + uniform(&seed) + uniform(&seed) - 1.5) * 0.05;
        struct causal_fit fit;

        if (!is_blind)
            assert_true(chooser_next(&chooser, evidence, CANDIDATES, &choice));
        vec_push(&trials,
                 (struct trial){.candidate = choice.candidate,
                                .start_ns = trials.count,
                                .speedup = choice.speedup / 100.0,
                                .units = 100,
                                .cost_ns = 1e8 * (1 + noise) *
                                           (1 - slopes[choice.candidate] * choice.speedup / 100)});
        if (trials.count % 10)
            continue;
        causal_fit_build(&fit, &trials, CANDIDATES, NULL);
        for (size_t i = 0; i < CANDIDATES; i++)
            evidence[i] = (struct evidence){shares[i], fit.candidates.items[i].gain.value,
                                            gain_margin(fit.candidates.items[i].gain)};
        causal_fit_free(&fit);
    }

    uint32_t count = (uint32_t)trials.count;
    vec_free(&trials);
    chooser_free(&chooser);
    return count;
}

TEST(it_ranks_in_half_the_experiments_of_a_blind_choice)
{
    uint32_t ours = 0, blind = 0;

    for (uint64_t seed = 1; seed <= 8; seed++) {
        ours += experiments_to_rank(seed, false);
        blind += experiments_to_rank(seed, true);
    }
    print_message("experiments to rank: %u, against %u\n", ours / 8, blind / 8);
    assert_in_range(ours, 1, blind / 2);
}

RUN_TESTS(cmocka_unit_test(a_seed_fixes_the_choices),
          cmocka_unit_test(baselines_are_interleaved_and_half_speed_is_tried_most),
          cmocka_unit_test(fixed_speedups_are_the_only_ones_beside_baselines),
          cmocka_unit_test(code_that_hardly_runs_is_hardly_tried),
          cmocka_unit_test(experiments_go_to_ranks_in_doubt),
          cmocka_unit_test(a_whole_run_gets_the_speedup_that_was_asked_for),
          cmocka_unit_test(it_ranks_in_half_the_experiments_of_a_blind_choice))
