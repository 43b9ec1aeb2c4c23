/*
 * Streams a run's events to a visitor. Regions always come balanced and in order on their track,
 * whatever was lost; slices come by their start, unless one is very late. Memory grows with tracks
 * and nesting, never with events.
 */
#pragma once

#include "analysis/run.h"

struct region {
    uint32_t track, label;
    uint64_t start, flow; /* the flow is 0, or shared with the slices that the region caused */
    /* Known at its end. */
    uint64_t end, nested_ns;
    enum region_end how;
    bool is_recursive; /* a region with the same label is open around it */
};

struct slice {
    uint32_t track, label;
    uint64_t start, end, flow, bytes;
};

struct sample {
    uint32_t track, stack, flags;
    uint64_t time, weight_ns;
};

/* A mark, or a counter's new value. */
struct instant {
    uint32_t track, label;
    uint64_t time;
    double value;
};

/* Any may be NULL. Tracks may be added to the run during a replay. */
struct visitor {
    void (*begin)(void *context, const struct region *region);
    void (*end)(void *context, const struct region *region);
    void (*slice)(void *context, const struct slice *slice);
    void (*sample)(void *context, const struct sample *sample);
    void (*mark)(void *context, const struct instant *mark);
    void (*value)(void *context, const struct instant *value);
};

struct rank_range {
    int first, last;
};

/* Regions and slices are clipped to the window. With no ranks, all are selected. */
struct selection {
    uint64_t from, to;
    VEC(struct rank_range) ranks;
};

#define SELECT_ALL ((struct selection){.to = UINT64_MAX})

bool selection_has_process(const struct selection *selection, const struct run_process *process);

/* Also works out each part's `events_missing`. `activity` is for the progress line. */
void replay(struct run *run, const struct selection *selection, const struct visitor *visitor,
            void *context, const char *activity);
