/* When GPUs stood idle, and what the CPU was doing then. Each idle moment has one cause. */
#pragma once

#include "analysis/replay.h"

struct profile;

enum idle_cause {
    IDLE_START_UP, /* before the first kernel, or before the first work from some place */
    IDLE_SHUTDOWN, /* after the last work */
    IDLE_SYNC,     /* the host waited for the GPU, when it could have been getting ahead */
    IDLE_PAGEABLE, /* the same, in a copy of memory that is not pinned */
    IDLE_LAUNCHES, /* work took less time to run than to launch */
    IDLE_WORKERS,  /* the launching thread waited while other threads or children were busy */
    IDLE_WAITING,  /* it waited for something else */
    IDLE_CPU,      /* it ran other code */
    IDLE_UNSAMPLED,
    IDLE_QUEUED, /* work had been launched, and had not started */
    IDLE_PAUSED, /* the recording was paused, so the GPU may have been busy */
    IDLE_LOST,   /* the same, since work was launched whose record is missing */
};

/* A line of the user's code. */
struct code_place {
    const struct function *function; /* NULL if it is not known */
    const char *file;                /* NULL if the line is not */
    uint32_t line;
};

struct idle_amounts {
    uint64_t idle_ns;
    uint64_t count;          /* gaps; or for the three causes below, calls */
    uint64_t longest_ns;     /* of the gaps */
    uint64_t call_ns;        /* host time in the syncs, the pageable copies or the launches */
    uint64_t work_ns, bytes; /* of those copies or launches */
    uint64_t excess_ns;      /* the part of `work_ns` that pinning or fusing could save */
};

struct idle_row {
    enum idle_cause cause;
    struct code_place place;
    bool is_near;              /* the place is only that of the work before or after */
    const struct label *label; /* the call that waited, or else the nearest work; may be NULL */
    struct code_place worker;  /* what the workers did most */
    struct idle_amounts sum;   /* over all GPUs */
    uint64_t gain_ns;          /* idle and excess time, on the GPU that has the most */
};

struct gpu_gaps {
    VEC(struct idle_row) rows; /* the most idle time first */
    uint64_t idle_ns;          /* of all rows */
    int error;                 /* an errno, if a temporary file failed and there are no rows */
};

/* The profile's GPU part must be finished. Every member of the team calls this. */
void gpu_gaps_build(struct gpu_gaps *gaps, const struct profile *profile,
                    const struct selection *selection);
void gpu_gaps_free(struct gpu_gaps *gaps);

void idle_amounts_add(struct idle_amounts *sum, const struct idle_amounts *more);
/* As in the JSON report: "start_up". */
const char *idle_cause_name(enum idle_cause cause);
/* "train (loop.py:39)". The function must be known. Allocated. */
char *code_place_text(struct code_place place);
/* The same, or as near as is known: "the code before train (loop.py:40)". NULL if nothing is. */
char *idle_row_where(const struct idle_row *row);
