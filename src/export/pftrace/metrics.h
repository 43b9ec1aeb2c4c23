/* Counter tracks: metrics, the program's counters, and the amounts that a thread's samples carry.
 */
#pragma once

#include "analysis/replay.h"
#include "export/pftrace/events.h"

void pftrace_put_point(struct pftrace_exporter *exporter, struct pftrace_counter counter,
                       uint64_t time, double value);
void pftrace_put_value(struct pftrace_exporter *exporter, const struct instant *value);
void pftrace_put_amounts(struct pftrace_exporter *exporter, const struct sample *sample);
/* Adds the bytes of a collective to its process's running total. */
void pftrace_put_traffic(struct pftrace_exporter *exporter, const struct region *call);
