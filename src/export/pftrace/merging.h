/* Decides which slices of a trace are too short to be drawn alone, and groups those. */
#pragma once

#include "export/pftrace/events.h"

/* Each is only for a trace whose slices have a grain. */
void pftrace_merge_begin(struct pftrace_exporter *exporter, const struct region *region);
/* Gives whether the region was merged. If not, its begin has been written. */
bool pftrace_merge_end(struct pftrace_exporter *exporter, const struct region *region);
/* For GPU work and waits, which have lanes. Gives whether it was merged. */
bool pftrace_merge_slice(struct pftrace_exporter *exporter, uint32_t track, uint32_t title,
                         uint64_t start, uint64_t end);

/* Draws the groups that are left. */
void pftrace_finish_merging(struct pftrace_exporter *exporter);
