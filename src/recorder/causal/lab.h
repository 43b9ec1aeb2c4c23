/* What the thread that runs experiments knows, and its view of the program. */
#pragma once

#include "analysis/causal/fit.h"
#include "recorder/causal/choice.h"
#include "recorder/causal/mailbox.h"
#include "recorder/causal/points.h"

/* Each waking takes a core from a program that uses them all. */
#define LAB_LONGEST_NAP_NS (50 * NS_PER_MS)

/* The program at one moment. Counts are since the run began. */
struct snapshot {
    uint64_t ns;      /* CLOCK_MONOTONIC, as are all times here */
    uint64_t read_ns; /* when the last count had been read */
    uint64_t delay_ns, selected_samples, selected_ns;
    size_t point_count;
    struct point_counts points[WIRE_MAX_POINTS]; /* zero beyond those */
};

struct lab {
    const struct settings *settings;
    struct wire_control *control;
    uint64_t seed, start_ns, sample_period_ns;
    uint64_t opens_ns, closes_ns; /* the window for experiments */
    bool is_end_to_end;

    /* Shared with the draining thread. */
    struct mailbox mailbox;
    _Atomic uint64_t end_ns;   /* of the programs; 0 while they run */
    _Atomic uint32_t alarm;    /* a futex; an enum lab_alarm */
    _Atomic bool has_selected; /* ever */

    struct candidates candidates;
    struct progress_points points;
    struct snapshot now;
    struct choice selection;
    bool is_selecting, has_too_many_ranges;
    uint32_t experiment_count, recorded_candidates;
    VEC(trial_vec) trials; /* by point */
    uint64_t totals_due_ns;
};

enum lab_alarm { LAB_RUNNING, LAB_STOPPED, LAB_DRAINED };

/* Takes in new samples, and tells the program of the code that they have brought into scope. */
void lab_take_samples(struct lab *lab);
/* Renews `lab->now`. */
void lab_look(struct lab *lab);
/* Takes samples, sleeps for up to `ns` and looks. False once there are to be no more experiments.
 */
bool lab_nap(struct lab *lab, uint64_t ns);

/* Starts to speed up a candidate, or with NULL stops. */
void lab_select(struct lab *lab, const struct choice *choice);
/* Records an experiment on what was last selected, and adds it to the trials. */
void lab_record_experiment(struct lab *lab, const struct snapshot *start,
                           const struct snapshot *end);
/* Records the samples of the run and of each candidate, so far. */
void lab_record_totals(struct lab *lab);

static inline bool lab_is_open(const struct lab *lab)
{
    return lab->alarm == LAB_RUNNING && lab->now.ns < lab->closes_ns;
}

/* Visits, or requests that have ended. */
static inline uint64_t lab_progress(const struct lab *lab, const struct snapshot *snapshot,
                                    size_t point)
{
    return lab->points.all.items[point].is_latency ? snapshot->points[point].departures
                                                   : snapshot->points[point].arrivals;
}
