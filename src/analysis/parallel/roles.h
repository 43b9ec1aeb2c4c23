/* What each label means to the analysis of waiting. */
#pragma once

#include "analysis/run.h"

enum role {
    ROLE_NONE,
    ROLE_WORK,        /* names the user's code */
    ROLE_THREAD_WORK, /* a thread starts on its share of a parallel region */
    ROLE_THREADING,   /* any other region of a threading library */
    /* The rest are communication. */
    ROLE_CALL,
    ROLE_PROBE, /* it may wait for a message that a later call receives */
    ROLE_INIT,
    ROLE_FINALIZE,
};

static inline bool role_communicates(enum role role)
{
    return role >= ROLE_CALL;
}

/* An `enum role` for each label. Allocated; NULL if nothing in the run can wait for another. */
uint8_t *roles_of_labels(const struct run *run);
