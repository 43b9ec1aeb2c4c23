/* The formulas of metrics: LIKWID's, and reductions over a counter's hardware instances. */
#pragma once

#include "base/text.h"
#include "format/gpu_counters.h"

/* Each column's value in some span, by instance. NULL where it is not known. */
struct formula_inputs {
    const struct counter_set *set;
    const double *const *values;
    double seconds;
};

struct formula_result {
    double value;  /* NAN if it cannot be computed */
    char why[160]; /* and then why not */
};

/* NULL, with error_set, if the text is no formula or names a variable that the set lacks. */
struct formula *formula_parse(const char *text, const struct counter_set *set);
struct formula_result formula_evaluate(const struct formula *formula,
                                       const struct formula_inputs *inputs);
bool formula_uses(const struct formula *formula, size_t column);
void formula_free(struct formula *formula);
