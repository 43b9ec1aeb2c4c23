/* Finds the kernel that each sample belongs to. The kernels wait in a file, not in memory. */
#pragma once

#include "analysis/spill.h"
#include "export/rocprofv3/writer.h"

struct sample_owners {
    struct run *run;
    const struct run_counter_set *set;
    struct spill kernels; /* by their start */
    uint64_t next;
    id_vec dispatches;           /* by process, how many it has had */
    VEC(struct dispatch) nearby; /* those that were read, and have not ended */
};

/* Replays the run for the kernels that the set could have counted. */
void sample_owners_open(struct sample_owners *owners, struct run *run,
                        const struct run_counter_set *set);
/* The kernel with the most time in the span, or NULL. Ask in order of time. */
const struct dispatch *sample_owners_find(struct sample_owners *owners,
                                          const struct counted_span *span);
/* Fails if the file did. */
int sample_owners_close(struct sample_owners *owners);
