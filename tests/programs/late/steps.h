/*
 * Workers that meet after each step, of which one may be late. Each times its own computing, so the
 * program knows the true gain however busy the machine is.
 */
#pragma once

#include "../harness.h"

#define STEPS 6
#define SOLVE_S 0.008
#define REFINE_S 0.06

static KEEP void refine(void)
{
    BURN(REFINE_S);
}

static KEEP void solve(void)
{
    BURN(SOLVE_S);
}

/* The uneven work comes first, so the others wait while the late one is in `solve`. */
static KEEP double step(int is_late)
{
    double start = seconds_on(CLOCK_MONOTONIC);

    if (is_late)
        refine();
    solve();
    return seconds_on(CLOCK_MONOTONIC) - start;
}

/* The slowest minus the mean, added up over the steps. */
static inline double gain_of(double took[][STEPS], int workers)
{
    double gain = 0;

    for (int at = 0; at < STEPS; at++) {
        double slowest = 0;

        for (int worker = 0; worker < workers; worker++) {
            slowest = took[worker][at] > slowest ? took[worker][at] : slowest;
            gain -= took[worker][at] / workers;
        }
        gain += slowest;
    }
    return gain;
}
