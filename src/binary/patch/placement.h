/* Decides where a function's probes go, and which sites it has. */
#pragma once

#include "binary/patch/draft.h"
#include "binary/patch/plan.h"

struct placed_site {
    enum probe_site_kind kind;
    struct code_range range;
    unsigned number; /* among the function's loops or blocks */
};

struct placement {
    uint32_t first_site;
    VEC(struct placed_site) sites;
    uint32_t skipped_loops, skipped_blocks;
};

/* Adds the probes to the draft. NULL, or why the request cannot be met. */
const char *placement_make(struct placement *placement, struct draft *draft,
                           const struct probe_request *request);
