/* The formats that hold every event: Perfetto's and rocpd. */
#pragma once

#include <stdio.h>

#include "analysis/profile.h"
#include "export/pftrace/detail.h"

#define TIMELINE_FULL_DETAIL "sonde export RUN --from SECONDS --to SECONDS -o FILE"

struct timeline_outcome {
    struct pftrace_detail detail;
    uint64_t events;
};

struct timeline_style {
    bool is_rocprof; /* with the categories and track names of rocprof-sys */
    bool omits_annotations;
    uint64_t most_events;             /* past this a trace gives up detail; 0 is no limit */
    struct timeline_outcome *outcome; /* of a trace; may be NULL */
};

/* Gives its size. With no `out`, it is only measured. */
uint64_t timeline_put_trace(struct run *run, const struct selection *selection,
                            struct timeline_style style, FILE *out);
/* The file appears under `path` only once it is whole. */
int timeline_write_trace(struct run *run, const struct selection *selection,
                         struct timeline_style style, const char *path);
int timeline_write_rocpd(struct run *run, const struct selection *selection,
                         struct timeline_style style, const char *path);

/*
 * Narrows `window` to the run's start, or its end, so that its trace takes nearly `most_bytes` and
 * no more. Gives how many events it left out.
 */
uint64_t timeline_fit_trace(const struct profile *profile, struct timeline_style style,
                            uint64_t most_bytes, bool keeps_end, struct selection *window);

/* The same for the same part of the same run, and otherwise different, so that files can be merged.
 */
uint64_t timeline_identity(const struct run *run, const struct selection *selection);
