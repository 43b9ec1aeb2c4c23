/* A process's metrics as the counters of rocprof-sys, with its names and units. */
#pragma once

#include "analysis/replay.h"
#include "export/pftrace_events.h"

/* False, with nothing written, if the value is not of a metric that is known here. */
bool pftrace_put_metric(struct pftrace_exporter *exporter, const struct instant *value);
/* What is recorded only once, at the end of a process. */
void pftrace_put_usage(struct pftrace_exporter *exporter, uint32_t process);
