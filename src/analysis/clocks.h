/* Puts the nodes of a run on one timeline. docs/jobs.md says how, and what the bound means. */
#pragma once

#include "base/common.h"

struct run;

struct clock_fit {
    uint32_t nodes;
    uint32_t nodes_unbounded; /* those that messages do not tie to the first in both directions */
    uint64_t error_ns;        /* how far any other node's times can be from the first node's */
    uint64_t early_ns;        /* the most by which a message still arrives before it is sent */
};

/* Gives each part its rate and its place. Every member of a team must call it. */
void clocks_align(struct run *run);
/* One line, allocated. NULL if the run has one node. */
char *clocks_describe(const struct run *run);
