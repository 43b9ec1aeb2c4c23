/* What GPU counters counted in a window of time. */
#include "small_run.h"

#include <math.h>

#include "analysis/counter_history.h"
#include "format/spans.h"

TEST(a_window_takes_counts_in_proportion_and_says_what_it_lacks)
{
    enum { COUNTERS = 2 };
    static const struct column columns[] = {{.kind = COLUMN_COUNT, .instances = 2},
                                            {.kind = COLUMN_LEVEL, .instances = 1},
                                            {.kind = COLUMN_CONSTANT, .instances = 1}};
    static const struct column_value first[] = {{0, 1, 1000}, {1, 0, 10}, {2, 0, 96}};
    static const struct column_value second[] = {{0, 0, 400}, {1, 0, 40}, {2, 0, 96}};
    static const struct counted_span spans[] = {
        {TICK(100), TICK(200), .value_count = 3, first},
        {TICK(200), TICK(300), .lost_samples = 1},
        {TICK(400), TICK(500), .value_count = 3, second},
    };
    struct fixture fixture;
    struct span_codec codec;

    start_recording(&fixture);
    WRITER_RECORD(&fixture.writer, RECORD_TRACK, COUNTERS, 1, TRACK_GPU_COUNTERS);
    WRITER_RECORD(&fixture.writer, RECORD_COUNTER_SET, COUNTERS);
    for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
        WRITER_RECORD(&fixture.writer, RECORD_COLUMN, COUNTERS, [COLUMN_KIND] = columns[i].kind,
                      columns[i].instances);
    span_codec_init(&codec, &(struct counter_set){.columns = columns, ARRAY_SIZE(columns)});
    for (size_t i = 0; i < ARRAY_SIZE(spans); i++)
        span_write(&codec, &fixture.writer, COUNTERS, &spans[i]);
    span_codec_free(&codec);
    analyse(&fixture, SELECT_ALL);

    struct counter_history *history = counter_history_of(&fixture.run);
    struct counter_totals totals = counter_history_totals(history, 0);
    counter_history_add_window(history, &totals, 150, 425);
    assert_true(counter_totals_instances(&totals, 0)[0] == 100);
    assert_true(counter_totals_instances(&totals, 0)[1] == 500);
    assert_true(counter_totals_value(&totals, 1).value == 20);
    assert_true(counter_totals_value(&totals, 2).value == 96);
    assert_int_equal(totals.window_ns, 275);
    assert_int_equal(totals.covered_ns, 75);
    assert_int_equal(totals.lost_ns, 100);
    counter_totals_clear(&totals);
    counter_history_add_window(history, &totals, 300, 400);
    assert_true(isnan(counter_totals_value(&totals, 0).value));
    counter_totals_free(&totals);
    finish(&fixture);
}

RUN_TESTS(cmocka_unit_test(a_window_takes_counts_in_proportion_and_says_what_it_lacks))
