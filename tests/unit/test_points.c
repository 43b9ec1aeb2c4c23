#include "recorder/causal/points.h"
#include "unit.h"

/* Large enough that a stamp loses its high bits. */
#define START_NS (1ULL << 60)

static struct wire_control *with_a_latency_point(void)
{
    struct wire_control *control = must_calloc(1, sizeof(*control));
    struct wire_name *name = (void *)&control->name_words[WIRE_NAME_FIRST];

    name->size = 1;
    name->text[0] = 'r';
    control->progress.keys[0] = wire_point_key(WIRE_NAME_FIRST, WIRE_POINT_LATENCY);
    return control;
}

TEST(time_in_flight_is_exact_across_lanes_and_readings)
{
    const uint64_t many = 100000; /* more than a stamp's low bits hold */
    struct wire_control *control = with_a_latency_point();
    struct wire_point_lane *lanes = control->progress.points[0].lanes;
    struct progress_points points = {0};

    lanes[1].arrivals = many;
    lanes[1].balance = many * wire_point_stamp(START_NS);
    points_read(&points, control, START_NS + 1600);
    assert_string_equal(points.all.items[0].name, "r");
    assert_int_equal(points.all.items[0].counts.in_flight_ns, many * 1600);

    /* Another thread ends them, and has not yet counted the last. */
    lanes[2].balance -= many * wire_point_stamp(START_NS + 4800);
    lanes[2].departures = many - 1;
    points_read(&points, control, START_NS + 16000);
    assert_int_equal(points.all.items[0].counts.in_flight_ns, many * 4800);
    assert_int_equal(points.all.items[0].counts.departures, many - 1);
    points_free(&points);
    free(control);
}

TEST(what_coz_has_in_flight_is_sampled)
{
    struct wire_control *control = with_a_latency_point();
    struct progress_points points = {0};

    control->progress.points[0].coz_arrivals.count = 2;
    points_read(&points, control, START_NS);
    control->progress.points[0].coz_arrivals.count = 9;
    control->progress.points[0].coz_departures.count = 5;
    points_read(&points, control, START_NS + 1000);
    assert_int_equal(points.all.items[0].counts.in_flight_ns, 3 * 1000);
    points_free(&points);
    free(control);
}

RUN_TESTS(cmocka_unit_test(time_in_flight_is_exact_across_lanes_and_readings),
          cmocka_unit_test(what_coz_has_in_flight_is_sampled))
