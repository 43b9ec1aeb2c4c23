/* Replays a run as stretches of work and of waiting. A sample that spins in a wait is no work. */
#pragma once

#include "analysis/replay.h"

enum waiting {
    WAITING_NONE,
    WAITING_FOR_LOCK,
    WAITING_FOR_PEERS, /* in communication, or at a barrier */
    WAITING_FOR_GPU,
};

/* `ns` of a track's time, spread evenly between two moments. */
struct spell {
    uint32_t track;
    uint64_t from, to, ns;
};

struct spell_visitor {
    void (*work)(void *context, const struct spell *spell, uint32_t stack);
    void (*wait)(void *context, const struct spell *spell, enum waiting kind); /* may be NULL */
    void (*gpu_work)(void *context, const struct spell *spell, uint32_t label);
};

struct kept_spell {
    struct spell spell;
    uint32_t item; /* a stack, or the label of GPU work */
    bool is_gpu_work;
};

/* The work that the first pass met. Unless there was too much, the second needs no replay. */
struct kept_work {
    VEC(struct kept_spell) spells;
    bool is_whole;
};

/* What both passes over a run share. */
struct walk {
    struct run *run;
    const struct selection *selection;
    uint64_t from, to;
    uint8_t *label_kinds;
    bool *stack_spins;
    double *stretches;  /* by track: the time on a CPU or ready for one, per unit of CPU time */
    bool *never_blocks; /* by track: nearly all gaps between its samples are waits for a CPU */
    struct kept_work *kept;
};

void walk_start(struct walk *walk, struct run *run, const struct selection *selection,
                uint64_t wall_ns);
/* Spells lie within the walk's bounds, and are never empty. */
void walk_spells(const struct walk *walk, const struct spell_visitor *visitor, void *context);
void walk_free(struct walk *walk);

static inline uint64_t spell_ns_between(const struct spell *spell, uint64_t from, uint64_t to)
{
    from = MAX(from, spell->from);
    to = MIN(to, spell->to);
    return from < to ? (uint64_t)((double)spell->ns * (double)(to - from) /
                                  (double)(spell->to - spell->from))
                     : 0;
}
