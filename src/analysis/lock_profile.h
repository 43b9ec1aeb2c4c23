/* The waits for locks that were held, by thread and by the stack that waited. */
#pragma once

#include "analysis/replay.h"

struct lock_waits {
    uint32_t track, stack, label; /* the key */
    uint32_t unused;
    uint64_t count, ns;
    uint64_t start, end; /* of the first and of the last */
};

struct lock_profile {
    VEC(struct lock_waits) waits;
    struct map links;
};

/* Each passes over what is no such wait. */
void lock_profile_see_region(struct lock_profile *locks, const struct region *region);
void lock_profile_see_repeat(struct lock_profile *locks, const struct run *run,
                             const struct repeat *repeat);
void lock_profile_see_folded(struct lock_profile *locks, const struct folded_calls *calls);

/* Every member of the team must call it. */
void lock_profile_merge(struct lock_profile *locks);
void lock_profile_free(struct lock_profile *locks);
