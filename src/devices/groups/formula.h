/* The formulas of metrics: LIKWID's, and reductions over a counter's hardware instances. */
#pragma once

#include "base/text.h"
#include "format/gpu_counters.h"

#define FORMULA_MAX_LENGTH 1024
#define FORMULA_MAX_NESTING 32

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

/*
 * NULL, with error_set, if the text is no formula or names a variable that the set lacks. The
 * formula keeps the places of columns, and no pointer to the set.
 */
struct formula *formula_parse(const char *text, const struct counter_set *set);
struct formula_result formula_evaluate(const struct formula *formula,
                                       const struct formula_inputs *inputs);
bool formula_uses(const struct formula *formula, size_t column);
/* What in it may not mean what its author thinks; NULL if nothing. */
const char *formula_warning(const struct formula *formula);
/* Whether a formula can call a counter this: a word that has no other meaning there. */
bool formula_allows_variable(const char *name);
void formula_free(struct formula *formula);
