/* A parsed formula, as the parser hands it to the evaluator. */
#pragma once

#include "devices/groups/formula.h"

enum term_kind {
    TERM_NUMBER,
    TERM_TIME,
    TERM_CPU_CLOCK, /* LIKWID's inverseClock, which has no value here */
    TERM_COUNTER,
    TERM_NEGATION,
    TERM_OPERATOR,
    TERM_CALL,
};

/* It has one of the two. `of_many` may reorder the values, of which there is at least one. */
struct formula_function {
    const char *name;
    double (*of_one)(double value);
    double (*of_many)(double *values, size_t count);
};

struct term {
    enum term_kind kind;
    char symbol; /* of an operator */
    double number;
    size_t column;
    const struct formula_function *function;
    const char *text; /* its part of the formula, for messages */
    int length;
    VEC(struct term *) operands;
};

struct formula {
    char *text, *warning;
    const struct term *root;
    VEC(struct term *) terms;
};

/* In any case. NULL if there is none. */
const struct formula_function *formula_function_find(const char *name);
void formula_function_names(text_vec *names);
