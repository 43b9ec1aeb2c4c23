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
/* Of the sum or difference of two independent estimates, by Welch and Satterthwaite. */
struct variance variance_sum(struct variance a, struct variance b);
/* Half the width of the confidence interval of an estimate with this variance. */
double margin_of(struct variance variance, double confidence);
