/* Thins the marks, counter values and samples of a trace that would be too large. */
#pragma once

#include "export/pftrace/events.h"

/* Gives whether the mark was merged. The first in each grain of time never is. */
bool pftrace_merge_mark(struct pftrace_exporter *exporter, const struct instant *mark);
/* Writes the first, the least, the largest and the last value in each grain of time. */
void pftrace_thin_point(struct pftrace_exporter *exporter, uint64_t uuid, uint64_t time,
                        double value);
/*
 * Gives whether to keep a sample, and then adds to its weight those that were left out before it.
 * `series` tells apart the samples of a track that cannot stand for each other.
 */
bool pftrace_keeps_sample(struct pftrace_exporter *exporter, uint32_t track, uint32_t series,
                          uint64_t *weight);

/* Writes what is still held back. */
void pftrace_finish_thinning(struct pftrace_exporter *exporter);
/* Says in the trace what it has given up, if anything, and adds the figures to `facts`. */
void pftrace_put_notice(struct pftrace_exporter *exporter, struct exchange_arguments *facts);
