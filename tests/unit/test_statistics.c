/* The tests behind sonde diff. The expected values are from SciPy 1.10, unless they say otherwise.
 */
#include "unit.h"

#include <math.h>

#include "base/statistics.h"

TEST(tails_are_those_of_student)
{
    /* t, the degrees of freedom, and 2 * scipy.stats.t.sf(abs(t), freedom). */
    static const double cases[][3] = {{0.5, 1, 7.048327647e-01},     {2.3, 4, 8.293903711e-02},
                                      {-3.1, 7.4, 1.615255624e-02},  {12, 2.5, 2.836215030e-03},
                                      {1.96, 5000, 5.005125229e-02}, {40, 8, 1.678571888e-10}};

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
        assert_true(fabs(student_tails(cases[i][0], cases[i][1]) / cases[i][2] - 1) < 1e-7);
    assert_true(student_tails(0, 3) == 1);
    assert_true(student_tails(INFINITY, 3) == 0);
    assert_true(isnan(student_tails(1, 0)));
}

/* The largest that Grubbs's own statistic lets pass are 117.025 and 107.054. */
TEST(outliers_begin_at_the_critical_value)
{
    assert_false(largest_is_outlier((double[]){100, 117.02, 101}, 3, 0.05));
    assert_true(largest_is_outlier((double[]){100, 117.03, 101}, 3, 0.05));
    assert_false(largest_is_outlier((double[]){100, 102, 99, 101, 107.05}, 5, 0.05));
    assert_true(largest_is_outlier((double[]){100, 102, 99, 101, 107.06}, 5, 0.05));
    assert_false(largest_is_outlier((double[]){5, 5, 5}, 3, 0.05));
    assert_true(largest_is_outlier((double[]){5, 6, 5}, 3, 0.05));
    assert_false(largest_is_outlier((double[]){1, 100}, 2, 0.05));
}

/* By the definition: the bounds of four are 0.0125, 0.025, 0.0375 and 0.05. */
TEST(a_discovery_takes_the_smaller_p_values_with_it)
{
    assert_true(discovery_threshold((double[]){0.03, 0.2, 0.02, 0.035}, 4, 0.05) == 0.035);
    assert_true(discovery_threshold((double[]){0.03, 0.2, 0.02, 0.04}, 4, 0.05) == -1);
    assert_true(discovery_threshold(NULL, 0, 0.05) == -1);
}

RUN_TESTS(cmocka_unit_test(tails_are_those_of_student),
          cmocka_unit_test(outliers_begin_at_the_critical_value),
          cmocka_unit_test(a_discovery_takes_the_smaller_p_values_with_it))
