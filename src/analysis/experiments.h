/* The causal experiments of a run, and of the earlier runs that they add up with. */
#pragma once

#include "analysis/run.h"
#include "format/experiments.h"

/* Code that could be made faster; all runs share it. A text that is not known is empty. */
struct causal_candidate {
    enum candidate_kind kind;
    const char *function, *file, *module;
    uint32_t line;
    uint64_t address;
};

struct causal_point {
    const char *name;
    enum point_kind kind;
    bool is_end_to_end;
};

/* What one point did in one experiment. See RECORD_EXPERIMENT_POINT. */
struct point_progress {
    uint32_t point; /* an index */
    uint64_t visits, arrivals, departures, in_flight, in_flight_ns;
};

/* Times are nanoseconds since its run's `start_realtime_ns`. */
struct experiment {
    uint64_t id;
    uint32_t candidate; /* an index, or NO_CANDIDATE, which only a baseline can have */
    uint32_t speedup;   /* in percent */
    uint64_t start_ns, end_ns, delay_ns, selected_samples; /* the delay is within its length */
    bool is_end_to_end;
    VEC(struct point_progress) progress;
};

#define NO_CANDIDATE UINT32_MAX

struct candidate_samples {
    uint64_t count, ns;
};

/* What one recorder did. */
struct causal_run {
    uint64_t start_realtime_ns, ns, seed, sample_period_ns, samples, samples_in_scope;
    bool is_end_to_end;
    bool is_earlier; /* it is from another folder than the run that has it */
    VEC(struct experiment) experiments;
    VEC(struct candidate_samples) sampled; /* by candidate; it may end early */
};

struct experiments {
    VEC(struct causal_candidate) candidates;
    VEC(struct causal_point) points;
    VEC(struct causal_run) runs; /* the oldest first */
    uint32_t folders;            /* how many runs of the program those are */
    struct map candidate_links, point_links;
    bool has_earlier; /* they have been looked for */
};

/* The state of reading one part. A zeroed one is ready. */
struct experiments_loader {
    uint32_t run;      /* an index plus one */
    id_vec candidates; /* likewise, by the part's ids */
    VEC(struct candidate_samples) sampled;
};

/* Takes one of the records in format/experiments.h, and makes `run->experiments` if need be. */
void experiments_load(struct experiments_loader *loader, struct run *run, const struct part *part,
                      const id_vec *strings, const struct record *record);
void experiments_finish_part(struct experiments_loader *loader, struct run *run);
void experiments_free(struct experiments *experiments);

/* Adds the experiments of the runs in these folders, once. One that cannot be read leaves a note.
 */
void experiments_add_earlier(struct run *run, const text_vec *folders);

/* The delays that this run's own experiments inserted. `experiments` may be NULL. */
uint64_t experiments_own_delay_ns(const struct experiments *experiments);

/* Its function, or `FILE:LINE` with the file's whole path. Allocated. */
char *causal_candidate_name(const struct causal_candidate *candidate);

/* How long it would have taken with the candidate that much faster. */
static inline uint64_t experiment_virtual_ns(const struct experiment *experiment)
{
    return experiment->end_ns - experiment->start_ns - experiment->delay_ns;
}
