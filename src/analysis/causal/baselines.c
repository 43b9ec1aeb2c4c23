#include "analysis/causal/baselines.h"

#include <math.h>

#include "base/search.h"

/* On each side of a trial. */
#define NEIGHBOURS ((size_t)2)
#define WINDOW (2 * NEIGHBOURS + 1)
#define DISTURBED_DEVIATIONS 3.5
#define LEAST_DISTURBANCE 0.05

double disturbance_limit(double deviation)
{
    return fmax(DISTURBED_DEVIATIONS * deviation, LEAST_DISTURBANCE);
}

static double unit_ns(const struct trial *trial)
{
    return trial->cost_ns / trial->units;
}

static int compare_times(const struct trial *a, const struct trial *b)
{
    return a->series != b->series ? COMPARE(a->series, b->series)
                                  : COMPARE(a->start_ns, b->start_ns);
}

static int compare_pointed_times(const void *left, const void *right)
{
    return compare_times(*(const struct trial *const *)left, *(const struct trial *const *)right);
}

/* Steps from one baseline to the next, which hold their noise and next to none of their drift. */
static number_vec steps_of(const struct baselines *baselines, bool crosses_series)
{
    number_vec steps = {0};

    for (size_t i = 1; i < baselines->kept.count; i++) {
        const struct trial *a = baselines->kept.items[i - 1], *b = baselines->kept.items[i];

        if (crosses_series || a->series == b->series)
            vec_push(&steps, log(unit_ns(b) / unit_ns(a)) / M_SQRT2);
    }
    return steps;
}

static void measure_noise(struct baselines *baselines)
{
    number_vec steps = steps_of(baselines, false);
    double squares = 0;

    if (!steps.count)
        steps = steps_of(baselines, true);
    vec_each (step, &steps)
        squares += *step * *step;

    /* Neighbouring steps share a baseline, so they are worth two thirds as much. */
    double count = (double)steps.count;
    baselines->noise = steps.count
                           ? (struct variance){squares / count, 2 * count * count / (3 * count - 1)}
                           : (struct variance){NAN, NAN};
    baselines->usual_deviation = robust_deviation(steps.items, steps.count, 0);
    vec_free(&steps);
}

/* The baselines of a series that are nearest to the place before baseline `at`. */
static void find_window(const struct baselines *baselines, size_t at, uint32_t series, size_t size,
                        size_t *first, size_t *end)
{
    const struct trial *const *kept = baselines->kept.items;
    size_t count = baselines->kept.count;
    bool has_own =
        (at && kept[at - 1]->series == series) || (at < count && kept[at]->series == series);

    *first = *end = at;
    for (size_t step = 0; step < 2 * size && *end - *first < size; step++) {
        if (step % 2 && *first && (!has_own || kept[*first - 1]->series == series))
            --*first;
        if (!(step % 2) && *end < count && (!has_own || kept[*end]->series == series))
            ++*end;
    }
}

/* A busy machine only slows things down. A running median lets the edge of a phase stand. */
static bool is_disturbed(const struct baselines *baselines, size_t index)
{
    const struct trial *trial = baselines->kept.items[index];
    double times[WINDOW];
    size_t first, end;

    find_window(baselines, index, trial->series, WINDOW, &first, &end);
    for (size_t i = first; i < end; i++)
        times[i - first] = unit_ns(baselines->kept.items[i]);
    return end - first == WINDOW && unit_ns(trial) / median_of(times, WINDOW) - 1 >
                                        disturbance_limit(baselines->usual_deviation);
}

static void drop_disturbed(struct baselines *baselines)
{
    id_vec quiet = {0};

    for (size_t i = 0; i < baselines->kept.count; i++)
        if (!is_disturbed(baselines, i))
            vec_push(&quiet, (uint32_t)i);
    for (size_t i = 0; i < quiet.count; i++)
        baselines->kept.items[i] = baselines->kept.items[quiet.items[i]];
    baselines->disturbed = (uint32_t)(baselines->kept.count - quiet.count);
    baselines->kept.count = quiet.count;
    vec_free(&quiet);
}

void baselines_find(struct baselines *baselines, const trial_vec *trials)
{
    double cost_ns = 0, units = 0;

    *baselines = (struct baselines){.unit_ns = NAN};
    vec_each (trial, trials)
        if (trial->speedup == 0 && trial_is_usable(trial))
            vec_push(&baselines->kept, trial);
    vec_sort(&baselines->kept, compare_pointed_times);
    measure_noise(baselines);
    drop_disturbed(baselines);
    measure_noise(baselines);
    vec_each (trial, &baselines->kept) {
        cost_ns += (*trial)->cost_ns;
        units += (*trial)->units;
    }
    if (units > 0) {
        baselines->mean_cost_ns = cost_ns / (double)baselines->kept.count;
        baselines->unit_ns = cost_ns / units;
    }
    baselines->influences = must_calloc(baselines->kept.count + 1, sizeof(double));
}

void baselines_free(struct baselines *baselines)
{
    vec_free(&baselines->kept);
    free(baselines->influences);
}

struct observation baselines_compare(const struct baselines *baselines, const struct trial *trial)
{
    size_t next =
        search_first(i, baselines->kept.count, compare_times(baselines->kept.items[i], trial) >= 0);
    size_t first, end;
    double cost_ns = 0, virtual_ns = 0, units = 0;

    find_window(baselines, next, trial->series, 2 * NEIGHBOURS, &first, &end);
    for (size_t i = first; i < end; i++) {
        cost_ns += baselines->kept.items[i]->cost_ns;
        virtual_ns += baselines->kept.items[i]->virtual_ns;
        units += baselines->kept.items[i]->units;
    }

    double expected_ns = trial->units * cost_ns / units;
    return (struct observation){.trial = trial,
                                .gain = 1 - trial->cost_ns / expected_ns,
                                .weight = expected_ns / baselines->mean_cost_ns,
                                .unchanged_ns = trial->units * virtual_ns / units,
                                .first = (uint32_t)first,
                                .end = (uint32_t)end,
                                .baseline_units = units};
}

/* Trials that share a baseline share its error, which more of them do not average away. */
struct variance baselines_variance(const struct baselines *baselines,
                                   const struct observation observations[], size_t count)
{
    double *influences = baselines->influences, squares = 0;

    for (const struct observation *seen = observations; seen < observations + count; seen++)
        for (size_t i = seen->first; i < seen->end; i++)
            influences[i] += seen->influence * (1 - seen->gain) * baselines->kept.items[i]->units /
                             seen->baseline_units;
    for (const struct observation *seen = observations; seen < observations + count; seen++) {
        for (size_t i = seen->first; i < seen->end; i++) {
            squares += influences[i] * influences[i];
            influences[i] = 0;
        }
    }
    return (struct variance){squares * baselines->noise.value, baselines->noise.freedom};
}
