/* What a trace says of GPU work besides its times. Annotations go into the event that is open. */
#pragma once

#include "analysis/replay.h"
#include "export/pftrace/events.h"

void pftrace_annotate_work(struct pftrace_exporter *exporter, const struct slice *slice);
/* Of a call that has bytes or a stack. */
void pftrace_annotate_call(struct pftrace_exporter *exporter, const struct region *call);
