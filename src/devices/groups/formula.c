/* Evaluates a parsed formula. What cannot be computed is NAN, with the first reason met. */
#include <math.h>
#include <string.h>

#include "devices/groups/formula_tree.h"

struct evaluation {
    const struct formula_inputs *inputs;
    struct formula_result result;
};

static double value_of(struct evaluation *evaluation, const struct term *term);

static PRINTF_LIKE(2, 3) double fail(struct evaluation *evaluation, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    if (!*evaluation->result.why)
        vsnprintf(evaluation->result.why, sizeof(evaluation->result.why), format, args);
    va_end(args);
    return NAN;
}

static const struct column *column_of(const struct evaluation *evaluation, const struct term *term)
{
    return &evaluation->inputs->set->columns[term->column];
}

static size_t instances_of(const struct evaluation *evaluation, const struct term *counter)
{
    return MAX(column_of(evaluation, counter)->instances, 1);
}

static double sum_of_counter(struct evaluation *evaluation, const struct term *counter)
{
    const double *values = evaluation->inputs->values[counter->column];
    double sum = values ? 0 : NAN;

    for (size_t i = 0; values && i < instances_of(evaluation, counter); i++)
        sum += values[i];
    if (!isfinite(sum))
        return fail(evaluation, "%.120s is unavailable", column_of(evaluation, counter)->name);
    return sum;
}

static double value_of_call(struct evaluation *evaluation, const struct term *call)
{
    const struct term *first = call->operands.items[0];
    double value = value_of(evaluation, first);

    if (isnan(value))
        return NAN;
    if (call->function->of_one)
        return call->function->of_one(value);

    bool reduces = call->operands.count == 1 && first->kind == TERM_COUNTER;
    size_t count = reduces ? instances_of(evaluation, first) : call->operands.count;
    double *values = must_calloc(count, sizeof(*values));

    values[0] = value;
    if (reduces)
        memcpy(values, evaluation->inputs->values[first->column], count * sizeof(*values));
    for (size_t i = 1; i < call->operands.count && !isnan(value); i++)
        value = values[i] = value_of(evaluation, call->operands.items[i]);
    if (!isnan(value))
        value = call->function->of_many(values, count);
    free(values);
    return value;
}

/* The reader of a report knows a counter by its event, and may never have seen the formula. */
static double fail_to_divide(struct evaluation *evaluation, const struct term *divisor)
{
    vec_each (operand, &divisor->operands) {
        bool is_factor = divisor->symbol == '*' || divisor->kind == TERM_NEGATION ||
                         (divisor->symbol == '/' && operand == divisor->operands.items);

        if (is_factor && value_of(evaluation, *operand) == 0)
            return fail_to_divide(evaluation, *operand);
    }
    if (divisor->kind == TERM_COUNTER)
        return fail(evaluation, "it divides by %.120s, which is 0",
                    column_of(evaluation, divisor)->name);
    if (divisor->kind == TERM_CALL && divisor->operands.count == 1 &&
        divisor->operands.items[0]->kind == TERM_COUNTER)
        return fail(evaluation, "it divides by %s(%.120s), which is 0", divisor->function->name,
                    column_of(evaluation, divisor->operands.items[0])->name);
    return fail(evaluation, "it divides by %.*s, which is 0", MIN(divisor->length, 120),
                divisor->text);
}

static double value_of_operator(struct evaluation *evaluation, const struct term *term)
{
    double left = value_of(evaluation, term->operands.items[0]);
    double right = isnan(left) ? NAN : value_of(evaluation, term->operands.items[1]);

    if (isnan(right))
        return NAN;
    switch (term->symbol) {
    case '+':
        return left + right;
    case '-':
        return left - right;
    case '*':
        return left * right;
    case '^':
        return pow(left, right);
    default:
        if (right == 0)
            return fail_to_divide(evaluation, term->operands.items[1]);
        return term->symbol == '/' ? left / right : fmod(left, right);
    }
}

static double unchecked_value_of(struct evaluation *evaluation, const struct term *term)
{
    switch (term->kind) {
    case TERM_NUMBER:
        return term->number;
    case TERM_TIME:
        return evaluation->inputs->seconds;
    case TERM_CPU_CLOCK:
        return fail(evaluation, "inverseClock is of the CPU's clock, which is not measured");
    case TERM_COUNTER:
        return sum_of_counter(evaluation, term);
    case TERM_NEGATION:
        return -value_of(evaluation, term->operands.items[0]);
    case TERM_OPERATOR:
        return value_of_operator(evaluation, term);
    case TERM_CALL:
        return value_of_call(evaluation, term);
    }
    return NAN;
}

static double value_of(struct evaluation *evaluation, const struct term *term)
{
    double value = unchecked_value_of(evaluation, term);

    if (!isfinite(value))
        return fail(evaluation, "%.*s is not a finite number", MIN(term->length, 120), term->text);
    return value;
}

struct formula_result formula_evaluate(const struct formula *formula,
                                       const struct formula_inputs *inputs)
{
    struct evaluation evaluation = {.inputs = inputs};
    double value = value_of(&evaluation, formula->root);

    evaluation.result.value = value == 0 ? 0 : value; /* never -0 */
    return evaluation.result;
}

bool formula_uses(const struct formula *formula, size_t column)
{
    vec_each (term, &formula->terms)
        if ((*term)->kind == TERM_COUNTER && (*term)->column == column)
            return true;
    return false;
}
