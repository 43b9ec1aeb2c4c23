/* Sonde's own Perfetto trace, in steps, for a trace that builds on it. */
#pragma once

#include "analysis/replay.h"
#include "export/pftrace/events.h"

/* One pass over a run. Past `style.most_events` it stops writing, and only counts. */
struct pftrace_pass {
    struct run *run;
    const struct selection *selection;
    struct timeline_style style;
    struct pftrace_detail detail;
    FILE *out;        /* NULL if the file is only being measured */
    bool only_counts; /* from its start */
    /* Known after it. */
    uint64_t size;
    struct pftrace_census census;
};

/* Its context is the exporter. */
extern const struct visitor pftrace_visitor;

/* Also describes the selected processes and their threads. */
void pftrace_open(struct pftrace_exporter *exporter, const struct pftrace_pass *pass);
void pftrace_replay(struct pftrace_exporter *exporter, const struct visitor *visitor);
void pftrace_put_begin(struct pftrace_exporter *exporter, const struct region *region);
void pftrace_close(struct pftrace_exporter *exporter, struct pftrace_pass *pass);

void pftrace_write(struct pftrace_pass *pass);
void pftrace_write_rocprof(struct pftrace_pass *pass);
