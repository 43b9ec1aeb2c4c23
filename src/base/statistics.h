/* Statistics of small samples. What is not defined is NAN. */
#pragma once

#include "base/vec.h"

typedef VEC(double) number_vec;

/* The estimated variance of something, and the degrees of freedom behind that estimate. */
struct variance {
    double value, freedom;
};

/* Reorders the numbers. */
double median_of(double numbers[], size_t count);
/* The standard deviation of normal noise about `centre`, despite outliers. Overwrites them. */
double robust_deviation(double numbers[], size_t count, double centre);

/* The t for which Student's distribution has `confidence` of its mass between -t and t. */
double student_t(double confidence, double freedom);
/* The mass of that distribution outside -t to t. */
double student_tails(double t, double freedom);
/* Of the sum or difference of two independent estimates, by Welch and Satterthwaite. */
struct variance variance_sum(struct variance a, struct variance b);
/* Half the width of the confidence interval of an estimate with this variance. */
double margin_of(struct variance variance, double confidence);

/* Of `count` numbers, from their sum and the sum of their squares. */
double sample_variance(double sum, double squares, size_t count);
/* Grubbs's test: whether the largest of the numbers is too far above the others to be noise. */
bool largest_is_outlier(const double numbers[], size_t count, double level);
/*
 * Benjamini and Hochberg's rule: the largest p-value that counts as a discovery, if `rate` of the
 * discoveries may be false; -1 if none does. Reorders them.
 */
double discovery_threshold(double p_values[], size_t count, double rate);
