/* The timing of experiments, against a stand-in for lab.c whose clock and visits are made up. */
#include <math.h>

#include "recorder/causal/pacing.h"
#include "unit.h"

static struct program {
    /* Each period ends with `burst` visits, 10 us apart. */
    struct rhythm {
        uint64_t period_ns, burst, starts_ns, stops_ns;
    } points[2];
    uint64_t runs_ns;
    uint64_t stall_every; /* one nap in so many is 7 ms too long */
    /* A speed-up gains one share of the time at first, and another after 25 visits. */
    double first_gain, lasting_gain;
} program;

static struct {
    uint64_t random, selected_ns, experiments[2], naps, measured_ns;
    bool is_faster;
    double worst_error, worst_gain_error;
    const struct pacer *pacer;
} seen;

static uint64_t visits_by(const struct rhythm *rhythm, uint64_t ns)
{
    ns = rhythm->stops_ns ? MIN(ns, rhythm->stops_ns) : ns;
    if (!rhythm->period_ns || ns < rhythm->starts_ns)
        return 0;
    ns -= rhythm->starts_ns;
    return ns / rhythm->period_ns * rhythm->burst +
           MIN(ns % rhythm->period_ns / (10 * NS_PER_US) + 1, rhythm->burst);
}

void lab_look(struct lab *lab)
{
    lab->now.read_ns = lab->now.ns;
    lab->now.point_count = 2;
    for (size_t i = 0; i < 2; i++)
        lab->now.points[i].arrivals = visits_by(&program.points[i], lab->now.ns);
}

bool lab_nap(struct lab *lab, uint64_t ns)
{
    uint64_t before_ns = lab->now.ns,
             drained_ns = seen.selected_ns + 25 * program.points[0].period_ns;

    seen.naps++;
    lab->now.ns += MIN(ns, LAB_LONGEST_NAP_NS) + next_random(&seen.random) % (30 * NS_PER_US);
    if (program.stall_every && next_random(&seen.random) % program.stall_every == 0)
        lab->now.ns += 7 * NS_PER_MS;

    uint64_t turn_ns = MIN(MAX(drained_ns, before_ns), lab->now.ns);
    if (seen.is_faster)
        lab->now.delay_ns += (uint64_t)(program.first_gain * (double)(turn_ns - before_ns) +
                                        program.lasting_gain * (double)(lab->now.ns - turn_ns));
    lab_look(lab);
    return lab_is_open(lab);
}

void lab_select(struct lab *lab, const struct choice *choice)
{
    seen.is_faster = choice && choice->speedup;
    if (choice)
        seen.selected_ns = lab->now.ns;
}

void lab_record_experiment(struct lab *lab, const struct snapshot *start,
                           const struct snapshot *end)
{
    size_t point = seen.pacer->point;
    const struct rhythm *rhythm = &program.points[point];
    uint64_t visits = lab_progress(lab, end, point) - lab_progress(lab, start, point);
    double error =
        (double)((end->ns - start->ns) * rhythm->burst) / (double)(visits * rhythm->period_ns) - 1;

    assert_true(start->ns - seen.selected_ns >= 10 * NS_PER_MS);
    assert_true(end->ns - start->ns >= 50 * NS_PER_MS);
    assert_true(visits >= 2 * rhythm->burst);
    seen.experiments[point]++;
    seen.measured_ns += end->ns - start->ns;
    if (end->delay_ns > start->delay_ns)
        seen.worst_gain_error =
            MAX(seen.worst_gain_error,
                fabs((double)(end->delay_ns - start->delay_ns) / (double)(end->ns - start->ns) -
                     program.lasting_gain));
    seen.worst_error = MAX(seen.worst_error, fabs(error));
}

static void play(struct program played)
{
    static struct lab lab;
    static struct pacer pacer;
    struct progress_point points[2] = {0};

    program = played;
    pacer = (struct pacer){0};
    seen = (__typeof__(seen)){.pacer = &pacer};
    lab = (struct lab){
        .sample_period_ns = NS_PER_MS, .closes_ns = played.runs_ns, .points.all = {points, 2, 2}};
    for (unsigned i = 0; pacing_choose(&pacer, &lab); i++)
        pacing_run(&pacer, &lab, &(struct choice){0, i % 3 ? 50 : 0});
}

TEST(few_visits_give_the_true_period)
{
    for (uint64_t period_ns = 3 * NS_PER_US; period_ns < 3 * NS_PER_S; period_ns *= 3) {
        play((struct program){{{.period_ns = period_ns, .burst = 1}},
                              .runs_ns = 2 * NS_PER_S + 20 * period_ns});
        assert_true(seen.experiments[0] >= 5);
        assert_true(seen.worst_error < 0.005);
    }
}

TEST(visits_that_come_together_are_not_cut_apart)
{
    play((struct program){{{.period_ns = 37 * NS_PER_MS, .burst = 8}}, .runs_ns = 20 * NS_PER_S});
    assert_true(seen.experiments[0] >= 50);
    assert_true(seen.worst_error < 0.005);
}

TEST(a_visit_that_was_seen_late_is_not_an_edge)
{
    play((struct program){
        {{.period_ns = 17 * NS_PER_MS, .burst = 1}}, .runs_ns = 5 * NS_PER_S, .stall_every = 300});
    assert_true(seen.experiments[0] >= 30);
    assert_true(seen.worst_error < 0.011);
}

TEST(the_slower_point_sets_the_pace)
{
    play((struct program){
        {{.period_ns = NS_PER_MS, .burst = 1}, {.period_ns = 23 * NS_PER_MS, .burst = 1}},
        .runs_ns = 5 * NS_PER_S});
    assert_in_range(seen.experiments[0], 0, 1);
    assert_true(seen.experiments[1] >= 30);
}

TEST(another_point_takes_over_from_one_that_stops)
{
    play((struct program){{{.period_ns = NS_PER_MS, .burst = 1, .stops_ns = NS_PER_S},
                           {.period_ns = NS_PER_MS, .burst = 1, .starts_ns = NS_PER_S}},
                          .runs_ns = 4 * NS_PER_S});
    assert_true(seen.experiments[0] >= 10);
    assert_true(seen.experiments[1] >= 20);
}

TEST(a_gain_that_only_empties_a_queue_does_not_count)
{
    for (uint64_t period_ns = 100 * NS_PER_US; period_ns < 20 * NS_PER_MS; period_ns *= 2) {
        play((struct program){{{.period_ns = period_ns, .burst = 1}},
                              .runs_ns = 10 * NS_PER_S,
                              .first_gain = 0.6,
                              .lasting_gain = 0.5});
        assert_true(seen.experiments[0] >= 10);
        assert_true(seen.worst_gain_error < 0.02);
    }
}

TEST(confirming_a_gain_that_lasts_wastes_little_time)
{
    play((struct program){{{.period_ns = 12 * NS_PER_MS, .burst = 1}},
                          .runs_ns = 10 * NS_PER_S,
                          .first_gain = 0.5,
                          .lasting_gain = 0.5});
    assert_true(seen.measured_ns > 9 * NS_PER_S);
}

TEST(it_wakes_often_only_at_the_edges)
{
    play((struct program){{{.period_ns = 100 * NS_PER_US, .burst = 1}}, .runs_ns = 5 * NS_PER_S});
    assert_true(seen.naps < 8 * seen.experiments[0]);
}

RUN_TESTS(cmocka_unit_test(a_gain_that_only_empties_a_queue_does_not_count),
          cmocka_unit_test(confirming_a_gain_that_lasts_wastes_little_time),
          cmocka_unit_test(it_wakes_often_only_at_the_edges),
          cmocka_unit_test(few_visits_give_the_true_period),
          cmocka_unit_test(visits_that_come_together_are_not_cut_apart),
          cmocka_unit_test(a_visit_that_was_seen_late_is_not_an_edge),
          cmocka_unit_test(the_slower_point_sets_the_pace),
          cmocka_unit_test(another_point_takes_over_from_one_that_stops))
