#include "analysis/counter_totals.h"

#include <math.h>

#include "base/clock.h"

static size_t row_length(const struct counter_totals *totals)
{
    return totals->of->offsets[totals->of->set.column_count];
}

void counter_totals_start(struct counter_totals *totals, const struct run_counter_set *of)
{
    *totals = (struct counter_totals){.of = of, .why_unavailable = of->why_unavailable};
    totals->sums = must_calloc(row_length(totals) + 1, sizeof(double));
    totals->settled = must_calloc(row_length(totals) + 1, sizeof(double));
    totals->values = must_calloc(of->set.column_count + 1, sizeof(*totals->values));
}

void counter_totals_clear(struct counter_totals *totals)
{
    totals->window_ns = totals->covered_ns = totals->lost_ns = 0;
    totals->samples = totals->lost_samples = 0;
    totals->weight = 0;
    totals->is_settled = false;
    memset(totals->sums, 0, row_length(totals) * sizeof(double));
}

void counter_totals_free(struct counter_totals *totals)
{
    free(totals->sums);
    free(totals->settled);
    free(totals->values);
    *totals = (struct counter_totals){0};
}

void counter_totals_add_span(struct counter_totals *totals, const struct counted_span *span,
                             double share, uint64_t ns)
{
    const struct run_counter_set *of = totals->of;
    /* The levels of a span that has no length still count. */
    double weight = (double)MAX(ns, 1);
    double share_of_time =
        span->end > span->start ? (double)ns / (double)(span->end - span->start) : share;

    totals->is_settled = false;
    if (span->lost_samples) {
        totals->lost_samples += span->lost_samples;
        totals->lost_ns += ns;
        return;
    }
    totals->samples++;
    totals->covered_ns += ns;
    totals->weight += weight;
    for (uint32_t i = 0; i < span->value_count; i++) {
        const struct column_value *value = &span->values[i];
        enum column_kind kind = of->set.columns[value->column].kind;
        double *sum = &totals->sums[of->offsets[value->column] + value->instance];

        if (kind == COLUMN_CONSTANT)
            *sum = value->value;
        else if (kind == COLUMN_LEVEL)
            *sum += value->value * weight;
        else
            *sum += value->value * (of->counts_time[value->column] ? share_of_time : share);
    }
}

void counter_totals_merge(struct counter_totals *totals, const struct counter_totals *more)
{
    const struct run_counter_set *of = totals->of;

    for (size_t column = 0; more->samples && column < of->set.column_count; column++) {
        bool is_constant = of->set.columns[column].kind == COLUMN_CONSTANT;

        for (size_t i = of->offsets[column]; i < of->offsets[column + 1]; i++)
            totals->sums[i] = more->sums[i] + (is_constant ? 0 : totals->sums[i]);
    }
    totals->window_ns += more->window_ns;
    totals->covered_ns += more->covered_ns;
    totals->lost_ns += more->lost_ns;
    totals->samples += more->samples;
    totals->lost_samples += more->lost_samples;
    totals->weight += more->weight;
    totals->is_settled = false;
}

static const double *settle_column(struct counter_totals *totals, size_t column)
{
    enum column_kind kind = totals->of->set.columns[column].kind;
    size_t first = totals->of->offsets[column];

    if (kind == COLUMN_CONSTANT && totals->constants)
        return totals->constants + first;
    if (kind == COLUMN_DERIVED || !totals->samples || counter_totals_withhold(totals, column))
        return NULL;
    if (kind != COLUMN_LEVEL)
        return totals->sums + first;
    for (size_t i = first; i < totals->of->offsets[column + 1]; i++)
        totals->settled[i] = totals->sums[i] / totals->weight;
    return totals->settled + first;
}

const double *counter_totals_instances(struct counter_totals *totals, size_t column)
{
    for (size_t i = 0; !totals->is_settled && i < totals->of->set.column_count; i++)
        totals->values[i] = settle_column(totals, i);
    totals->is_settled = true;
    return totals->values[column];
}

static struct formula_result unknown(const char *why)
{
    struct formula_result result = {.value = NAN};

    snprintf(result.why, sizeof(result.why), "%s", why);
    return result;
}

struct formula_result counter_totals_value(struct counter_totals *totals, size_t column)
{
    const struct run_counter_set *of = totals->of;
    const double *instances = counter_totals_instances(totals, column);
    double sum = 0;

    if (!instances && counter_totals_withhold(totals, column))
        return unknown(totals->why_unavailable);
    if (!instances && !totals->samples)
        return unknown(totals->lost_samples ? "its samples were lost" : "nothing was counted");
    if (!instances && !of->formulas[column])
        return unknown("its formula cannot be read");
    if (!instances)
        return formula_evaluate(
            of->formulas[column],
            &(struct formula_inputs){&of->set, totals->values, seconds_of_ns(totals->covered_ns)});
    for (uint32_t i = 0; i < of->set.columns[column].instances; i++)
        sum += instances[i];
    return isfinite(sum) ? (struct formula_result){.value = sum}
                         : unknown("the GPU gave no value for it");
}
