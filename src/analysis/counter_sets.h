/* Loads the sets of GPU counters that a recording defines. */
#pragma once

#include "analysis/replay.h"

/* `strings` turns the part's ids into the run's. Takes the three kinds of record about a set. */
void counter_sets_load(struct run *run, const struct part *part, const id_vec *strings,
                       const struct record *record);
/* Once all parts are loaded. */
void counter_sets_finish(struct run *run);
void counter_sets_free(struct run *run);

/* The selected process under which a timeline shows the set, plus one; 0 if there is none. */
uint32_t counter_set_process(const struct run *run, const struct run_counter_set *set,
                             const struct selection *selection);

static inline bool counter_set_is_estimated(const struct run_counter_set *set)
{
    return set->set.source == SPANS_OF_DEVICE;
}
