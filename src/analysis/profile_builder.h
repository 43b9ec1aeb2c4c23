/* What the files that make a profile share. */
#pragma once

#include "analysis/profile.h"

struct stack_total {
    uint64_t ns, wait_ns, samples;
    amount_totals amounts, overflows;
};

/* While it is filled, the profile's lists are indexed by label or by function. */
struct profile_builder {
    struct profile *profile;
    struct stack_total *stacks;
    uint64_t last_time;
    struct region_paths paths;
    id_vec folded_paths; /* by the id of folded calls */
    uint64_t *passes;    /* by label */
};

void amount_totals_add(amount_totals *totals, struct amount_total more);
/* Neither reads a pointer: the label and the amounts stay as they are. */
void region_total_add(struct region_total *total, const struct region_total *more);
void instant_total_add(struct instant_total *total, const struct instant_total *more);

void profile_replay(struct profile_builder *builder, const struct selection *selection);
/* Gives every member of the team what it would have after a replay of all parts. */
void profile_merge(struct profile_builder *builder);
void profile_total_functions(struct profile *profile, const struct stack_total *stacks);
void profile_total_usage(struct profile *profile);
