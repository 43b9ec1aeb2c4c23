/* Finds an offset and a drift for each clock with which nothing is received before it is sent. */
#pragma once

#include "analysis/passages.h"

/* A part's own time t is offset + (1 + drift) * t on the first clock. All are in ns. */
struct clock_line {
    double offset, drift;
    double length; /* of the part */
    double error;  /* at any time of the run; INFINITY if the passages set no bound */
};

/*
 * The offsets come in as the real-time clocks have them, and move no further than they must. Gives
 * the most by which a passage is still received too early, which is 0 if clocks run evenly.
 */
double clock_lines_fit(struct clock_line *lines, uint32_t count, uint32_t first,
                       const passage_vec *passages);
