/* Sonde's own Perfetto trace, in steps, for a trace that builds on it. */
#pragma once

#include "analysis/replay.h"
#include "export/pftrace_events.h"

/* Its context is the exporter. */
extern const struct visitor pftrace_visitor;

/* Also describes the selected processes and their threads. */
void pftrace_open(struct pftrace_exporter *exporter, struct run *run,
                  const struct selection *selection, struct timeline_style style, FILE *out);
uint64_t pftrace_close(struct pftrace_exporter *exporter);

/* These, like the last, give the size of the file. With no `out`, they only measure it. */
uint64_t pftrace_write(struct run *run, const struct selection *selection,
                       struct timeline_style style, FILE *out);
uint64_t pftrace_write_rocprof(struct run *run, const struct selection *selection,
                               struct timeline_style style, FILE *out);
