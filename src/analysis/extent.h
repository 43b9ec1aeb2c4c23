/* How long the selected part of a run lasts, and what a profile of that part may claim. */
#pragma once

#include "analysis/profile.h"

struct extent {
    uint64_t wall_ns; /* 0 if it is unknown */
    uint64_t threads;
};

/* With regions, it takes a replay by the whole team. */
struct extent extent_of(struct run *run, const struct selection *selection);

/*
 * Replaces what a built profile says of the whole run by what is true of its part, and drops what
 * cannot be split. The selection must outlive the profile.
 */
void profile_narrow(struct profile *profile, const struct selection *selection,
                    const struct extent *extent);
