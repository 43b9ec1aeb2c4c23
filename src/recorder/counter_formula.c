#include "recorder/counter_formula.h"

#include <string.h>

#include "base/text.h"

/* A constant, or else a weighted sum. */
struct operand {
    bool is_constant;
    double constant, weights[FORMULA_MAX_TERMS];
};

typedef VEC(struct operand) operands;

static struct operand times(struct operand operand, double factor)
{
    operand.constant *= factor;
    for (size_t i = 0; i < FORMULA_MAX_TERMS; i++)
        operand.weights[i] *= factor;
    return operand;
}

static bool apply(char sign, struct operand *left, struct operand right)
{
    if ((sign == '+' || sign == '-') && left->is_constant == right.is_constant) {
        right = times(right, sign == '+' ? 1 : -1);
        left->constant += right.constant;
        for (size_t i = 0; i < FORMULA_MAX_TERMS; i++)
            left->weights[i] += right.weights[i];
    } else if (sign == '*' && left->is_constant) {
        *left = times(right, left->constant);
    } else if (sign == '*' && right.is_constant) {
        *left = times(*left, right.constant);
    } else if (sign == '/' && right.is_constant && right.constant != 0) {
        *left = times(*left, 1 / right.constant);
    } else {
        return false;
    }
    return true;
}

static bool take_word(operands *stack, const char *word, size_t term_count)
{
    struct operand operand = {0};
    double term;

    if (strchr("+-*/", *word) && !word[1]) {
        if (stack->count < 2)
            return false;
        operand = stack->items[--stack->count];
        return apply(*word, vec_last(stack), operand);
    }
    if (*word == 'N' && text_to_number(word + 1, &term) && term >= 0 && term < (double)term_count)
        operand.weights[(size_t)term] = 1;
    else if (text_to_number(word, &operand.constant))
        operand.is_constant = true;
    else
        return false;
    vec_push(stack, operand);
    return true;
}

static bool weigh_postfix(const char *postfix, size_t term_count, double *weights)
{
    text_vec words = text_split(postfix, "| ");
    operands stack = {0};
    bool is_sum = true;

    vec_each (word, &words)
        is_sum = is_sum && take_word(&stack, *word, term_count);
    is_sum = is_sum && stack.count == 1 && !stack.items[0].is_constant;
    if (is_sum)
        memcpy(weights, stack.items[0].weights, sizeof(stack.items[0].weights));
    vec_free(&stack);
    text_vec_free(&words);
    return is_sum;
}

bool counter_formula_weigh(const char *kind, const char *postfix, size_t term_count,
                           double weights[FORMULA_MAX_TERMS])
{
    if (!term_count || term_count > FORMULA_MAX_TERMS)
        return false;
    /* PAPI has turned an infix formula into postfix. */
    if (text_has_word("DERIVED_POSTFIX DERIVED_INFIX", kind))
        return weigh_postfix(postfix, term_count, weights);
    for (size_t i = 0; i < term_count; i++)
        weights[i] = !i || !strcmp(kind, "DERIVED_ADD") ? 1 : !strcmp(kind, "DERIVED_SUB") ? -1 : 0;
    return text_has_word("NOT_DERIVED DERIVED_ADD DERIVED_SUB DERIVED_CMPD", kind);
}
