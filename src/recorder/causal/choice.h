/*
 * Chooses the next experiment: on the candidate about which it would teach the most that matters to
 * the ranking. The same seed and the same evidence give the same choices.
 */
#pragma once

#include "base/vec.h"

/* What is known of one candidate. Gains are fractions, at the speed-up by which they are ranked. */
struct evidence {
    double share;        /* its sampled time over the time passed; 0 if it cannot be chosen */
    double gain, margin; /* NAN until they can be told */
};

struct chooser {
    uint64_t random;
    id_vec speedups; /* the user's, in percent; if empty, they are chosen too */
    id_vec tries;    /* by candidate */
    uint32_t until_baseline;
};

struct choice {
    uint32_t candidate; /* an index */
    uint32_t speedup;   /* in percent */
};

/* `speedups` has commas between whole percents, and may be empty. */
void chooser_init(struct chooser *chooser, uint64_t seed, const char *speedups);
void chooser_free(struct chooser *chooser);

/* These two give false if no candidate can be chosen. */
bool chooser_next(struct chooser *chooser, const struct evidence evidence[], size_t count,
                  struct choice *choice);
/* For a run that is one experiment: at random, by share. */
bool chooser_only(struct chooser *chooser, const struct evidence evidence[], size_t count,
                  struct choice *choice);
