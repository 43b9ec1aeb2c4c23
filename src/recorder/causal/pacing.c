#include "recorder/causal/pacing.h"

#define NAP_NS (2 * NS_PER_MS)
/* An experiment has at least this many visits, and time for this many samples of a thread. */
#define LEAST_VISITS 5
#define LEAST_SAMPLES 50
#define LEAST_LENGTH_NS (50 * NS_PER_MS)
/* Where those visits would take longer than this, fewer do. */
#define LONG_ENOUGH_NS NS_PER_S
#define LEAST_SLOW_VISITS 2
/* Debts adjust to a new speed-up for this part of the length, and then until a visit. */
#define SETTLING_SHARE 5
/* A queue of five empties in this many visits, if it is filled a fifth slower than it is read. */
#define DRAINING_VISITS 25
#define LONGEST_DRAINING_NS (500 * NS_PER_MS)
/* A smaller gain, or change in one, is within an experiment's noise. */
#define NOTABLE_GAIN 0.04
/* A visit's time should be known to this part of the length, or else the next is tried. */
#define PRECISION 100
#define EDGE_TRIES 3
/* A point that is slower than this sets the pace only if all are. */
#define SLOW_PERIOD_NS (400 * NS_PER_MS)
#define LEAST_PATIENCE_NS NS_PER_S
#define PATIENCE_PERIODS 10

static uint64_t progress_since(const struct lab *lab, const struct snapshot *then, size_t point)
{
    return lab_progress(lab, &lab->now, point) - lab_progress(lab, then, point);
}

/* The slowest that is not too slow, since faster points lose little by being cut anywhere. */
static bool is_better_pacer(const struct lab *lab, size_t point, uint64_t period_ns,
                            const struct pacer *best)
{
    bool is_latency = lab->points.all.items[point].is_latency;

    if (!best->is_chosen)
        return true;
    if (MAX(period_ns, best->period_ns) > SLOW_PERIOD_NS)
        return period_ns < best->period_ns;
    if (is_latency != lab->points.all.items[best->point].is_latency)
        return !is_latency;
    return period_ns > best->period_ns;
}

static bool await_time(struct lab *lab, uint64_t ns)
{
    while (lab->now.ns < ns)
        if (!lab_nap(lab, ns - lab->now.ns))
            return false;
    return true;
}

bool pacing_choose(struct pacer *pacer, struct lab *lab)
{
    size_t last_point = pacer->point;

    pacer->is_chosen = false;
    /* In less time, one burst of visits would pass for a fast point. */
    if (!await_time(lab, pacer->since.ns + LEAST_LENGTH_NS))
        return false;
    do {
        if (!lab_is_open(lab))
            return false;
        for (size_t i = 0; i < lab->now.point_count; i++) {
            uint64_t visits = progress_since(lab, &pacer->since, i),
                     period_ns = (lab->now.ns - pacer->since.ns) / MAX(visits, 1);

            if (visits >= 2 && is_better_pacer(lab, i, period_ns, pacer)) {
                pacer->is_chosen = true;
                pacer->point = i;
                pacer->period_ns = period_ns;
            }
        }
    } while (!pacer->is_chosen && lab_nap(lab, LAB_LONGEST_NAP_NS));
    if (pacer->point != last_point || !pacer->baseline_period_ns)
        pacer->baseline_period_ns = (double)pacer->period_ns;
    pacer->since = lab->now;
    return pacer->is_chosen;
}

/* Whether the pacer has stopped while another point goes on, as when a new phase has begun. */
static bool is_overtaken(const struct pacer *pacer, const struct lab *lab,
                         const struct snapshot *last_visit)
{
    if (lab->now.ns - last_visit->ns < MAX(LEAST_PATIENCE_NS, PATIENCE_PERIODS * pacer->period_ns))
        return false;
    for (size_t i = 0; i < lab->now.point_count; i++)
        if (progress_since(lab, last_visit, i) >= LEAST_VISITS)
            return true;
    return false;
}

/* Looks every `nap_ns` until the pacer has moved. Gives how far apart the last two looks were. */
static bool await_visit(const struct pacer *pacer, struct lab *lab, uint64_t nap_ns,
                        uint64_t *doubt_ns)
{
    struct snapshot before = lab->now;

    while (!progress_since(lab, &before, pacer->point)) {
        uint64_t looked_ns = lab->now.ns;

        if (!lab_nap(lab, nap_ns) || is_overtaken(pacer, lab, &before))
            return false;
        *doubt_ns = lab->now.read_ns - looked_ns;
    }
    return true;
}

/* Takes a snapshot at the very time of a visit. */
static bool await_edge(const struct pacer *pacer, struct lab *lab, uint64_t length_ns,
                       struct snapshot *edge)
{
    uint64_t precision_ns = length_ns / PRECISION, nap_ns = MIN(precision_ns / 4, NAP_NS);
    uint64_t doubt_ns = UINT64_MAX;

    for (int try = 0; try < EDGE_TRIES && doubt_ns > precision_ns; try++) {
        if (!await_visit(pacer, lab, nap_ns, &doubt_ns))
            return false;
        /* A visit has come within one period, however late we look. */
        doubt_ns = MIN(doubt_ns, pacer->period_ns);
    }
    *edge = lab->now;
    if (pacer->period_ns < 4 * nap_ns || lab->points.all.items[pacer->point].is_latency)
        return true;
    /* Threads that leave a barrier visit all at once, and none of them is to be cut off. */
    if (lab_nap(lab, nap_ns) && lab->now.ns - edge->ns < precision_ns)
        edge->points[pacer->point].arrivals = lab->now.points[pacer->point].arrivals;
    return true;
}

static uint64_t least_length_ns(const struct lab *lab)
{
    return MAX(LEAST_LENGTH_NS, LEAST_SAMPLES * lab->sample_period_ns);
}

static uint64_t least_visits(const struct pacer *pacer)
{
    return MAX(MIN(LONG_ENOUGH_NS / MAX(pacer->period_ns, 1), LEAST_VISITS), LEAST_SLOW_VISITS);
}

/* Waits until `from_ns`, and then measures from one visit to another. */
static bool measure(const struct pacer *pacer, struct lab *lab, uint64_t from_ns,
                    struct snapshot *start, struct snapshot *end)
{
    uint64_t least_ns = least_length_ns(lab), visits = least_visits(pacer), doubt_ns;
    uint64_t length_ns = MAX(least_ns, visits * pacer->period_ns);

    if (!await_time(lab, from_ns) || !await_edge(pacer, lab, length_ns, start) ||
        !await_time(lab, start->ns + least_ns))
        return false;
    while (progress_since(lab, start, pacer->point) < visits - 1)
        if (!await_visit(pacer, lab, MAX(pacer->period_ns / 2, NAP_NS), &doubt_ns))
            return false;
    return await_edge(pacer, lab, length_ns, end);
}

static double virtual_period_ns(const struct pacer *pacer, const struct lab *lab,
                                const struct snapshot *start, const struct snapshot *end)
{
    return ((double)(end->ns - start->ns) - (double)(end->delay_ns - start->delay_ns)) /
           (double)(lab_progress(lab, end, pacer->point) - lab_progress(lab, start, pacer->point));
}

/*
 * A stage that is fed by a full queue runs ahead until the queue is empty. So a gain that was seen
 * before then is measured again: only if it has lasted does the first experiment count too.
 */
static bool confirm_gain(const struct pacer *pacer, struct lab *lab, uint64_t drained_ns,
                         struct snapshot *start, struct snapshot *end)
{
    double early_ns = virtual_period_ns(pacer, lab, start, end);
    double notable_ns = NOTABLE_GAIN * pacer->baseline_period_ns;
    struct snapshot restart;

    if (start->ns >= drained_ns || early_ns > pacer->baseline_period_ns - notable_ns)
        return true;
    if (!measure(pacer, lab, drained_ns, &restart, end))
        return false;
    if (virtual_period_ns(pacer, lab, &restart, end) <= early_ns + notable_ns)
        lab_record_experiment(lab, start, &restart);
    *start = restart;
    return true;
}

void pacing_run(struct pacer *pacer, struct lab *lab, const struct choice *choice)
{
    uint64_t least_ns = least_length_ns(lab), settling_ns = least_ns / SETTLING_SHARE;
    uint64_t draining_ns =
        MIN(DRAINING_VISITS * (uint64_t)pacer->baseline_period_ns, LONGEST_DRAINING_NS);
    struct snapshot start, end;

    /* Where visits are quick, waiting for the queues costs less than measuring twice. */
    if (choice->speedup && draining_ns <= least_ns)
        settling_ns = MAX(settling_ns, draining_ns);
    lab_select(lab, choice);
    lab_look(lab);

    uint64_t selected_ns = lab->now.ns;
    bool is_whole =
        measure(pacer, lab, selected_ns + settling_ns, &start, &end) &&
        (!choice->speedup || confirm_gain(pacer, lab, selected_ns + draining_ns, &start, &end));
    lab_select(lab, NULL);
    if (!is_whole) {
        pacer->since = lab->now; /* the last visits of a point that has stopped must not count */
        return;
    }
    if (!choice->speedup)
        pacer->baseline_period_ns = virtual_period_ns(pacer, lab, &start, &end);
    lab_record_experiment(lab, &start, &end);
}
