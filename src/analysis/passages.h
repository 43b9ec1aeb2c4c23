/* What a run's messages and collectives say about the order of events on different nodes. */
#pragma once

#include "analysis/run.h"

/* No clock is taken to run faster or slower than the first by more than this. */
#define CLOCK_MOST_DRIFT (1.0 / 1024)

/* Something left one part and reached another. Each time is that of its own part. */
struct passage {
    uint32_t from, to;
    int64_t sent, received;
};

typedef VEC(struct passage) passage_vec;

/*
 * Replays the run, and keeps the few passages of each pair of parts that are the quickest at some
 * drift: clocks that get these in order get all in order. They are sorted by their fields, and the
 * same for every member of a team of any size.
 */
passage_vec passages_find(struct run *run);
