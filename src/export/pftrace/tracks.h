/* The tracks of a Perfetto trace, each described just before its first event. */
#pragma once

#include "analysis/run.h"
#include "export/pftrace/file.h"

/* For what has absolute times: descriptors, counters and samples. */
#define PFTRACE_SHARED_SEQUENCE 1

/* A row of slices. It has a packet sequence of its own, so that its times can be small steps. */
struct pftrace_row {
    uint32_t sequence; /* 0 until it has had an event */
    uint64_t uuid, time;
};

struct pftrace_counter {
    uint64_t uuid;
    double divisor;
};

struct pftrace_thread_counter {
    const char *key;
    struct pftrace_counter track;
    bool is_measure, is_level;
    bool is_due; /* at the next sample */
    double value;
};

struct pftrace_track {
    int tid;         /* 0 until it has been described */
    uint32_t number; /* among its process's threads, as in the profiles */
    VEC(struct pftrace_thread_counter) counters;
    struct pftrace_row regions;
    VEC(struct pftrace_row) lanes; /* for slices, which Perfetto cannot overlap in one row */
};

struct pftrace_process {
    int pid; /* 0 until it has been described */
    uint32_t later_threads;
    uint64_t uuid;
};

struct pftrace_tracks {
    bool is_rocprof;
    const struct run *run;
    struct pftrace_file *file;
    VEC(struct pftrace_track) tracks;
    VEC(struct pftrace_process) processes;
    struct map taken_ids;
    uint64_t last_uuid;
    uint32_t last_sequence;
    int last_made_up_id;
};

/* The wanted id, unless it is taken. Ids repeat across nodes and over time, and Perfetto would
 * merge their owners. */
int pftrace_take_id(struct pftrace_tracks *tracks, uint64_t wanted);
int pftrace_pid(struct pftrace_tracks *tracks, uint32_t process);
struct pftrace_track *pftrace_describe_track(struct pftrace_tracks *tracks, uint32_t track);
struct pftrace_row *pftrace_start_regions(struct pftrace_tracks *tracks, uint32_t track);
/* Frees the name. */
void pftrace_start_row(struct pftrace_tracks *tracks, uint32_t process, char *name,
                       struct pftrace_row *row);
/* The first lane of the track that is free at `start`. */
struct pftrace_row *pftrace_lane(struct pftrace_tracks *tracks, uint32_t track, uint64_t start);
/* Gives its uuid. The category may be NULL. */
uint64_t pftrace_describe_counter(struct pftrace_tracks *tracks, uint32_t process, const char *name,
                                  const char *unit, const char *category);
void pftrace_tracks_free(struct pftrace_tracks *tracks);

static inline struct pftrace_row *pftrace_regions(struct pftrace_tracks *tracks, uint32_t track)
{
    if (likely(track < tracks->tracks.count && tracks->tracks.items[track].regions.sequence))
        return &tracks->tracks.items[track].regions;
    return pftrace_start_regions(tracks, track);
}
