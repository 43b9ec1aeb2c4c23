/* Reads the progress points of a causal run. */
#pragma once

#include "base/vec.h"
#include "format/wire.h"

/* Since the run began. An experiment's share is the difference of two readings. */
struct point_counts {
    uint64_t arrivals; /* or visits to a throughput point */
    uint64_t departures;
    /* The number in flight, summed over virtual time. Per arrival, it is the mean latency. */
    int64_t in_flight_ns;
};

struct progress_point {
    char *name;
    bool is_latency;
    struct point_counts counts;
    /* The reader's own. */
    uint32_t slot;
    uint64_t last_area;
    int64_t last_coz_in_flight;
};

/* Starts zeroed. A point keeps its index, and one that is new had counts of 0 before. */
struct progress_points {
    VEC(struct progress_point) all;
    bool is_known[WIRE_MAX_POINTS];
    uint64_t last_virtual_ns;
    bool needs_watching; /* coz.h takes no times, so what it has in flight is sampled by reading */
};

/* Brings every count up to date. `virtual_ns` is CLOCK_MONOTONIC less all the delay so far. */
void points_read(struct progress_points *points, const struct wire_control *control,
                 uint64_t virtual_ns);
void points_free(struct progress_points *points);

struct session;
/* At the end of a run, causal or not. */
void points_write_totals(struct session *session);
