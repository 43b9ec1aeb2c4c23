#include "base/statistics.h"

#include <math.h>

/* One over the upper quartile of the normal distribution. */
#define DEVIATION_PER_MEDIAN_DISTANCE 1.4826
#define MOST_FRACTION_TERMS 1000
/* Past this, t is the normal quantile to four digits. */
#define MOST_FREEDOM 1e5
#define BISECTIONS 40

static int compare_numbers(const void *left, const void *right)
{
    return COMPARE(*(const double *)left, *(const double *)right);
}

double median_of(double numbers[], size_t count)
{
    if (!count)
        return NAN;
    qsort(numbers, count, sizeof(numbers[0]), compare_numbers);
    return (numbers[(count - 1) / 2] + numbers[count / 2]) / 2;
}

double robust_deviation(double numbers[], size_t count, double centre)
{
    for (size_t i = 0; i < count; i++)
        numbers[i] = fabs(numbers[i] - centre);
    return DEVIATION_PER_MEDIAN_DISTANCE * median_of(numbers, count);
}

static double log_gamma(double x)
{
    return lgamma_r(x, &(int){0});
}

/* The regularised incomplete beta function, by its continued fraction. Needs 0 < x < 1. */
static double incomplete_beta(double x, double a, double b)
{
    /* The fraction converges quickly only on one side of the mean. */
    bool is_mirrored = x > (a + 1) / (a + b + 2);
    double z = is_mirrored ? 1 - x : x, p = is_mirrored ? b : a, q = is_mirrored ? a : b;
    double fraction = 1, upper = 1, lower = 0;

    for (int i = 1; i < MOST_FRACTION_TERMS; i++) {
        int m = i / 2;
        double term = z * (i % 2 ? -(p + m) * (p + q + m) : m * (q - m)) / ((p + i - 1) * (p + i));

        upper = 1 + term / upper;
        lower = 1 / (1 + term * lower);
        fraction *= upper * lower;
        if (fabs(upper * lower - 1) < 1e-12)
            break;
    }

    double part = exp(log_gamma(p + q) - log_gamma(p) - log_gamma(q) + p * log(z) + q * log1p(-z)) /
                  (p * fraction);
    return is_mirrored ? 1 - part : part;
}

double student_t(double confidence, double freedom)
{
    /* The angle whose tangent is t / sqrt(freedom), which unlike t is bounded. */
    double low = 0, high = M_PI_2;

    if (!(freedom > 0 && confidence > 0 && confidence < 1))
        return NAN;
    freedom = fmin(freedom, MOST_FREEDOM);
    for (int i = 0; i < BISECTIONS; i++) {
        double angle = (low + high) / 2;

        if (incomplete_beta(sin(angle) * sin(angle), 0.5, freedom / 2) < confidence)
            low = angle;
        else
            high = angle;
    }
    return sqrt(freedom) * tan(high);
}

double student_tails(double t, double freedom)
{
    if (!(freedom > 0) || isnan(t))
        return NAN;
    freedom = fmin(freedom, MOST_FREEDOM);

    double x = freedom / (freedom + t * t);
    return x > 0 && x < 1 ? incomplete_beta(x, freedom / 2, 0.5) : x;
}

struct variance variance_sum(struct variance a, struct variance b)
{
    double sum = a.value + b.value;
    double spread = a.value * a.value / a.freedom + b.value * b.value / b.freedom;

    return (struct variance){sum, spread > 0 ? sum * sum / spread : fmin(a.freedom, b.freedom)};
}

double margin_of(struct variance variance, double confidence)
{
    return student_t(confidence, variance.freedom) * sqrt(variance.value);
}

double sample_variance(double sum, double squares, size_t count)
{
    return count > 1 ? fmax(squares - sum * sum / (double)count, 0) / (double)(count - 1) : NAN;
}

bool largest_is_outlier(const double numbers[], size_t count, double level)
{
    double largest = -INFINITY, sum = 0, squares = 0, others = (double)count - 1;

    if (count < 3)
        return false;
    for (size_t i = 0; i < count; i++)
        largest = fmax(largest, numbers[i]);
    for (size_t i = 0; i < count; i++) {
        sum += largest - numbers[i];
        squares += (largest - numbers[i]) * (largest - numbers[i]);
    }

    double deviation = sqrt(sample_variance(sum, squares, count - 1) * (1 + 1 / others));
    return student_tails(sum / others / deviation, others - 1) / 2 < level / (double)count;
}

double discovery_threshold(double p_values[], size_t count, double rate)
{
    if (count)
        qsort(p_values, count, sizeof(p_values[0]), compare_numbers);
    for (size_t rank = count; rank > 0; rank--)
        if (p_values[rank - 1] <= rate * (double)rank / (double)count)
            return p_values[rank - 1];
    return -1;
}
