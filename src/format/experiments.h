/*
 * The records of causal profiling; docs/recording-format.md describes them. Names are strings, and
 * times are nanoseconds since the recorder started.
 */
#pragma once

enum candidate_kind { CANDIDATE_FUNCTION, CANDIDATE_LINE };

/*
 * RECORD_CANDIDATE: code in scope, with the samples charged to it so far and their weight. It comes
 * before its experiments, and a later record with the same id replaces the earlier. A function's
 * line is where it is declared. The file and the line are 0 without debug info. The address, in the
 * module's file, is that of its first sample.
 */
enum {
    CANDIDATE_ID,
    CANDIDATE_KIND,
    CANDIDATE_FUNCTION_NAME,
    CANDIDATE_FILE,
    CANDIDATE_LINE_NUMBER,
    CANDIDATE_MODULE_PATH,
    CANDIDATE_ADDRESS,
    CANDIDATE_SAMPLES,
    CANDIDATE_SAMPLED_NS,
};

/*
 * RECORD_EXPERIMENT, written as it ends. The speed-up is in percent. Its length less the delay is
 * how long it would have taken with the candidate that much faster. A baseline has a speed-up of 0;
 * it inserts no delay, so it serves every candidate.
 */
enum {
    EXPERIMENT_ID,
    EXPERIMENT_CANDIDATE,
    EXPERIMENT_SPEEDUP,
    EXPERIMENT_START_NS,
    EXPERIMENT_END_NS,
    EXPERIMENT_DELAY_NS,
    EXPERIMENT_SELECTED_SAMPLES,
    EXPERIMENT_IS_END_TO_END,
};

enum point_kind { POINT_THROUGHPUT, POINT_LATENCY };

/*
 * RECORD_EXPERIMENT_POINT: what one progress point did in the experiment whose record it follows.
 * A throughput point has visits. A latency point has the rest: IN_FLIGHT is how many requests were
 * under way at the end, and IN_FLIGHT_NS their number's integral over the time less the delays.
 */
enum {
    POINT_EXPERIMENT,
    POINT_NAME,
    POINT_KIND,
    POINT_VISITS,
    POINT_ARRIVALS,
    POINT_DEPARTURES,
    POINT_IN_FLIGHT,
    POINT_IN_FLIGHT_NS,
};

/* RECORD_POINT_TOTAL, at the end: it stands for the marks that a causal run does not record. */
enum { POINT_TOTAL_LABEL, POINT_TOTAL_COUNT };

/* The throughput point of an end-to-end experiment, which is visited once. */
#define END_TO_END_POINT "end-to-end"

/*
 * RECORD_CAUSAL_RUN: running totals, of which the last stands. Any recording of a causal run has
 * one. The samples are all that were taken, in scope or not.
 */
enum {
    CAUSAL_RUN_KIND, /* of its candidates */
    CAUSAL_RUN_SEED,
    CAUSAL_RUN_NS,
    CAUSAL_RUN_SAMPLES,
    CAUSAL_RUN_SAMPLES_IN_SCOPE,
    CAUSAL_RUN_IS_END_TO_END,
    /* The build id of the most sampled executable, or else its size and time; 0 with no samples. */
    CAUSAL_RUN_PROGRAM,
    CAUSAL_RUN_FILE, /* these two are the settings CAUSAL_FILE and CAUSAL_FILE_RESET */
    CAUSAL_RUN_RESETS_FILE,
};

/* The `what` of each note that says why there are no experiments, or few. */
#define CAUSAL_NOTE "causal experiments"
