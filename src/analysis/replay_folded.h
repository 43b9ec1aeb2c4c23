/* The replay of a recording that has totals in place of events. */
#pragma once

#include "analysis/replay.h"

/* `last_id` is the last that was given to any calls in this replay. */
void replay_folded(struct run *run, struct part *part, const struct selection *selection,
                   const struct sieve *sieve, const struct visitor *visitor, void *context,
                   uint32_t *last_id);
/* From a part's ticks to ns. */
struct tally replay_durations(const struct part *part, struct tally ticks);
