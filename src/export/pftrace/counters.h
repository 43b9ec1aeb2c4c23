/* The hardware counters of GPUs: arguments of kernels, and tracks of those that were streamed. */
#pragma once

#include "export/pftrace/events.h"

/* Goes into the event that is open. */
void pftrace_annotate_counters(struct pftrace_exporter *exporter, const struct slice *kernel);
void pftrace_put_streams(struct pftrace_exporter *exporter);
