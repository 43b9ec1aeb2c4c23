/* What a recorder knows while it runs. */
#pragma once

#include "recorder/budget.h"
#include "recorder/catalog.h"
#include "recorder/collection.h"
#include "recorder/cost.h"
#include "recorder/polling.h"
#include "recorder/pool.h"
#include "recorder/readings.h"
#include "recorder/sites.h"
#include "recorder/stacks.h"
#include "recorder/timebase.h"
#include "settings/settings.h"

/* One pid. It keeps its id through an exec, though the new program takes a new slot. */
struct process {
    uint32_t id, index, launch, execs, threads_seen;
    struct wire_process *slot;
    int pid, parent_pid;
    int rank; /* as its environment has it; -1 if there is none */
    uint32_t rank_count;
    int visible_pid; /* in our pid namespace; 0 if we cannot see it */
    bool is_gone;
    uint64_t pid_namespace, start_tick, alive_tick;
    uint32_t main_track;       /* left by the program before an exec, for the next one's */
    struct gpu_work *gpu_work; /* NULL until it has some */
    struct process_metrics metrics;
    struct pause_watch {
        uint64_t changes, tick; /* how many have been seen, and the last one's time */
        uint64_t since;         /* 0 unless that left it paused */
    } pauses;
};

struct stream_reader {
    struct wire_chunk *chunk;
    uint32_t offset, drained;
    VEC(uint64_t) pieces;    /* frames or text, for the event that follows them */
    struct reading *reading; /* for the sample that follows; NULL if there is none */
};

struct pending_sample {
    uint64_t tick;
    uint32_t stack;
    struct wire_sample sample; /* of an overflow, the weight is its events */
    bool is_overflow;
    struct reading *reading;
};

struct pending_argument {
    uint32_t label;
    enum argument_type type;
    uint64_t field;
};

/* The time off the CPU since `tick` is the time passed less the CPU time used since `cpu_ns`. */
struct wait_account {
    uint64_t tick, cpu_ns;
    int64_t charged_ns; /* ahead of the next reading of the CPU clock */
    /* The calls that the thread is in. A signal handler can make one inside another. */
    struct blocking_call {
        uint32_t stack, flags;
    } calls[4];
    size_t call_count;
    uint64_t call_tick; /* from when the innermost has not been charged */
};

enum region_state { REGION_SHOWN, REGION_HIDDEN, REGION_DROPPED };

struct open_region {
    /* A depth and a site. One of the program's own has no site, and the depth of what is around it.
     */
    uint64_t place;
    uint64_t tick;  /* of its begin */
    uint32_t label; /* if it is shown */
    uint8_t state;
    bool is_plain;  /* its end is one event, and no other region waits for it */
    bool has_ended; /* and waits for the regions inside it */
    bool is_loop;
};

struct thread {
    uint32_t index;
    struct process *process;
    struct wire_thread *slot;
    int tid;
    bool is_ours, is_sampled, is_overflow_sampled;
    char name[17], slot_name[17];
    uint32_t track;
    struct stream_reader streams[WIRE_STREAMS];
    VEC(struct pending_sample) samples;
    size_t next_sample;
    VEC(struct open_region) open_regions;
    struct stacks stacks;
    bool is_switching; /* it has had no probe since a WIRE_SWITCH */
    struct thread_budget budget;
    struct probe_trial trial;
    uint32_t inline_label;
    uint64_t last_tick;
    struct wait_account waits;
    struct open_span *cpu_span; /* see affinity.c */
    struct thread_readings *readings;
    VEC(struct pending_argument) arguments;
};

struct session {
    const struct settings *settings;
    struct wire_settings wire;
    struct collection collection;
    struct pool pool;
    struct timebase timebase;
    struct writer writer;
    struct catalog catalog;
    VEC(struct process *) processes; /* by slot */
    VEC(struct thread *) threads;    /* by slot */
    struct map by_pid;               /* slot + 1 */
    struct polling polling;
    struct sites sites;
    struct gpu_counting *counting; /* NULL unless GPU counters were asked for */
    struct controller *causal;     /* NULL unless there are to be experiments */
    VEC(struct recorded_set *) counter_sets;
    struct kernel_plans *kernel_plans;
    VEC(struct gpu_union) gpu_unions; /* only while folding */
    struct budget budget;
    struct call_cost probe_cost;
    bool has_noted_crossing;
    uint32_t process_count, track_count;
    uint32_t measure_labels[MEASURE_COUNT], overflow_label;
    uint64_t pid_namespace;
    int64_t dropped; /* to add to the program's own count */
    uint64_t cost_ticks, event_count, sample_count;
    uint64_t probe_event_count; /* a part of `event_count` */
};

static inline uint64_t session_tick(const struct session *session)
{
    return timebase_tick(session->timebase.use_cycle_counter);
}

static inline bool session_is_open(const struct session *session, const periods *windows,
                                   uint64_t tick)
{
    const struct timebase *timebase = &session->timebase;

    return !windows->count ||
           collection_is_open(windows, seconds_of_ns(timebase_ns(
                                           timebase, tick - MIN(timebase->first_tick, tick))));
}

static inline bool session_wants_sample(const struct session *session, const struct thread *thread,
                                        uint64_t tick)
{
    return thread->is_sampled && session_is_open(session, &session->collection.samples, tick);
}

/* Defines a track, or renames it if `id` is not 0. Gives its id. The node's has no process. */
uint32_t session_track(struct session *session, uint32_t id, const struct process *process,
                       enum track_kind kind, uint64_t number, uint64_t device, const char *name);
/* `process` is NULL for a GPU that is polled. */
void session_define_device(struct session *session, const struct process *process,
                           const struct gpu_identity *identity);
/* Defines a polled GPU, and gives the track for its values, which are in CATEGORY_GPU_METRIC. */
uint32_t session_gpu_track(struct session *session, const struct gpu_identity *identity);
void session_define_process(struct session *session, const struct process *process,
                            const char *command, size_t size);
/* Records the pauses that have ended since the last call. */
void session_see_pauses(struct session *session, struct process *process);
/* The first name gives the thread its track. */
void session_name_thread(struct session *session, struct thread *thread, const char *name);
