/* The functions that a formula can call. */
#include <math.h>
#include <strings.h>

#include "devices/groups/formula_tree.h"

static double sum_of(double *values, size_t count)
{
    double sum = 0;

    for (size_t i = 0; i < count; i++)
        sum += values[i];
    return sum;
}

static double least_of(double *values, size_t count)
{
    double least = values[0];

    for (size_t i = 1; i < count; i++)
        least = MIN(least, values[i]);
    return least;
}

static double greatest_of(double *values, size_t count)
{
    double greatest = values[0];

    for (size_t i = 1; i < count; i++)
        greatest = MAX(greatest, values[i]);
    return greatest;
}

static double mean_of(double *values, size_t count)
{
    return sum_of(values, count) / (double)count;
}

static int compare_numbers(const void *a, const void *b)
{
    return COMPARE(*(const double *)a, *(const double *)b);
}

/* Of two in the middle, LIKWID takes the lower. */
static double median_of(double *values, size_t count)
{
    qsort(values, count, sizeof(*values), compare_numbers);
    return values[(count - 1) / 2];
}

static double variance_of(double *values, size_t count)
{
    double mean = mean_of(values, count);

    for (size_t i = 0; i < count; i++)
        values[i] = (values[i] - mean) * (values[i] - mean);
    return mean_of(values, count);
}

static double count_of(__attribute__((unused)) double *values, size_t count)
{
    return (double)count;
}

static const struct formula_function functions[] = {
    {"sum", .of_many = sum_of},      {"min", .of_many = least_of},
    {"max", .of_many = greatest_of}, {"avg", .of_many = mean_of},
    {"mean", .of_many = mean_of},    {"median", .of_many = median_of},
    {"var", .of_many = variance_of}, {"count", .of_many = count_of},
    {"abs", .of_one = fabs},         {"floor", .of_one = floor},
    {"ceil", .of_one = ceil},        {"sqrt", .of_one = sqrt},
    {"cbrt", .of_one = cbrt},        {"log", .of_one = log},
    {"exp", .of_one = exp},          {"sin", .of_one = sin},
    {"cos", .of_one = cos},          {"tan", .of_one = tan},
    {"asin", .of_one = asin},        {"arcsin", .of_one = asin},
    {"acos", .of_one = acos},        {"arccos", .of_one = acos},
    {"atan", .of_one = atan},        {"arctan", .of_one = atan},
};

const struct formula_function *formula_function_find(const char *name)
{
    for (size_t i = 0; i < ARRAY_SIZE(functions); i++)
        if (!strcasecmp(functions[i].name, name))
            return &functions[i];
    return NULL;
}

void formula_function_names(text_vec *names)
{
    for (size_t i = 0; i < ARRAY_SIZE(functions); i++)
        vec_push(names, must_strdup(functions[i].name));
}
