/*
 * What the steps share. events.c takes what matters from a replay, sweep.c finds each GPU's gaps,
 * samples.c sees what threads did in them, and blame.c shares the time out.
 */
#pragma once

#include "analysis/gpu_gaps/gpu_gaps.h"
#include "analysis/python_profile.h"
#include "analysis/spill.h"

/* How far the clocks of a GPU and its host may differ. A shorter call waited for nothing. */
#define CLOCK_SLACK_NS 10000

struct gpu_work {
    uint64_t start, end, flow, bytes;
    uint32_t gpu, process, label, origin;
    bool crosses_bus; /* a copy between the host and the GPU */
    enum gpu_host_memory host_memory;
};

struct gpu_call {
    uint64_t start, end, flow;
    uint32_t process, track, label;
    uint32_t suspect; /* plus one, once the call is known to have held the host back */
    bool has_work;    /* known only while lost work is looked for */
};

struct host_sample {
    uint64_t time, weight_ns;
    uint32_t track, stack;
    bool is_waiting;
};

/* A time in which the GPU had nothing to do because the host had launched nothing. */
struct host_gap {
    uint64_t start, end;
    uint32_t gpu, process, stall;
    uint32_t tracks[2]; /* plus one: those that launched the work after it, and before it */
};

/* A place that keeps the host from getting ahead, or a cause that has no place. */
struct suspect {
    enum idle_cause cause;
    uint32_t gpu, stack, label;
    bool is_near;
    struct idle_amounts sum;
    uint64_t sampled_ns; /* of `stack`, if samples gave it */
};

/* All the host gaps before one launch site and in the wake of one suspect. Samples are too sparse
 * to explain a single gap, so they are added up first. */
struct stall {
    uint32_t gpu, stack, label; /* of the work that ends the gaps */
    uint32_t suspect;           /* plus one */
    struct idle_amounts sum;
    uint64_t wake_ns; /* how much of them the suspect could have hidden */
    uint64_t cpu_ns, worker_ns;
    struct leading_stack {
        uint32_t stack;
        uint64_t ns;
    } waiter, worker;
};

enum witness { SEEN_IN_CALL, SEEN_RUNNING, SEEN_WAITING, SEEN_WORKING, SEEN_WORKER_WAITING };

/* The samples of one line, in one suspect's calls or in one stall. */
struct sighting {
    enum witness witness;
    uint32_t subject, stack;
    uint64_t ns;
};

/* A row of one GPU. It has only ids, so that it can travel. */
struct charge {
    enum idle_cause cause;
    uint32_t gpu, frame, label, worker_frame;
    bool is_near;
    struct idle_amounts sum;
};

struct gap_builder {
    struct run *run;
    uint64_t from, to;
    struct spill work;     /* by GPU and start */
    struct spill launches; /* calls with a flow, by that */
    struct spill waits;    /* calls that may have waited for the GPU, by process and end */
    struct spill lost;     /* launches whose work is missing, by process and end */
    struct spill samples;
    struct spill gaps; /* by GPU and time */
    VEC(id_vec) gpus;  /* by process: those in whose gaps it has a part */
    uint32_t *frames;  /* by stack: the frame that answers for it */
    struct python_owner *owners;
    VEC(struct suspect) suspects;
    VEC(struct stall) stalls;
    VEC(struct sighting) sightings;
    VEC(struct charge) charges;
};

void gaps_gather_events(struct gap_builder *builder, const struct selection *selection);
/* Only for a run with losses: in others, a launch with no work failed or was captured in a graph.
 */
void gaps_find_lost_work(struct gap_builder *builder);
/* Whether a launch of the process whose work is missing ended between the two times. */
bool gaps_has_lost_work(struct gap_builder *builder, uint32_t process, uint64_t from, uint64_t to);
/* NULL if the call was not recorded. It lasts as a spill's pointers do. */
const struct gpu_call *gaps_find_launch(struct gap_builder *builder, uint64_t flow);
/* The index of the first wait of the process that ends at `time` or later. */
uint64_t gaps_find_wait(struct gap_builder *builder, uint32_t process, uint64_t time);
void gaps_sweep(struct gap_builder *builder);
void gaps_place_samples(struct gap_builder *builder);
void gaps_blame(struct gap_builder *builder);

struct code_place gaps_place_of(const struct run *run, uint32_t frame);
/* The same for all frames of one line. */
uint64_t gaps_line_key(const struct run *run, uint32_t frame);

/* Other threads' waits may end between a time and the end of the wait that holds it. */
#define WAITS_TO_SEARCH 16

/* The index of the item with these words as its key. It is added if it is new. */
#define FIND_OR_ADD(vec, links, item, ...) \
    ({ \
        const uint64_t words_[] = {__VA_ARGS__}; \
        uint64_t key_ = hash_bytes(words_, sizeof(words_), 0); \
        uint32_t link_ = map_get(links, key_); \
        if (!link_) \
            map_put(links, key_, link_ = 1 + (uint32_t)vec_push(vec, item)); \
        link_ - 1; \
    })
