/* The part of a run that a report or an export is about. A replay passes over the rest. */
#pragma once

#include "analysis/run.h"

struct rank_range {
    int first, last;
};

/* Regions and slices are clipped to the window. An empty list selects everything. */
struct selection {
    uint64_t from, to;
    VEC(struct rank_range) ranks;
    id_vec pids;
    text_vec threads; /* ids or names. GPU work goes with the thread that launched it */
    /* A thread is selected while one of these is open on it. The regions around are left out. */
    text_vec regions;
};

#define SELECT_ALL ((struct selection){.to = UINT64_MAX})

static inline bool selection_has_window(const struct selection *selection)
{
    return selection->from || selection->to != UINT64_MAX;
}

/* Then what belongs to a whole process or GPU, such as its metrics, is left out. */
static inline bool selection_splits_processes(const struct selection *selection)
{
    return selection->threads.count || selection->regions.count;
}

/* Whether it has all that went on at each of its moments, and so can tell who waited for whom. */
static inline bool selection_has_all_threads(const struct selection *selection)
{
    return !selection->ranks.count && !selection->pids.count &&
           !selection_splits_processes(selection);
}

static inline bool selection_is_whole(const struct selection *selection)
{
    return !selection_has_window(selection) && selection_has_all_threads(selection);
}

bool selection_has_process(const struct selection *selection, const struct run_process *process);
/* Whether any of its events may be selected. */
bool selection_has_track(const struct selection *selection, const struct run *run,
                         const struct track *track);
/* The flags that ask for it, as a shell needs them; "" if it is whole. Allocated. */
char *selection_flags(const struct selection *selection);

/* What a replay looks up for each event. A list is NULL if everything is selected. */
struct sieve {
    bool *labels;  /* the regions that are selected */
    bool *origins; /* the places whose GPU work is */
};

struct sieve sieve_of(const struct selection *selection, const struct run *run);
void sieve_free(struct sieve *sieve);

/* Whether a region is selected though no selected one is around it. */
static inline bool sieve_has_label(const struct sieve *sieve, uint32_t label)
{
    return !sieve->labels || sieve->labels[label];
}

static inline bool sieve_has_origin(const struct sieve *sieve, uint32_t origin)
{
    return !sieve->origins || sieve->origins[origin];
}
