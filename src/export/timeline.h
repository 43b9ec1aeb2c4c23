/* The formats that hold every event: Perfetto's and rocpd. */
#pragma once

#include "analysis/profile.h"

struct timeline_style {
    bool is_rocprof; /* with the categories and track names of rocprof-sys */
    bool omits_annotations;
};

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
