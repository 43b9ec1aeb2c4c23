/* How much of the programs' time the profiler has taken. */
#pragma once

#include "base/vec.h"
#include "format/wire.h"

struct session;
struct thread;

struct trial_call {
    uint64_t inside, whole; /* ticks */
};

/* The calls of an empty function that a process makes before its first real probe. */
struct probe_trial {
    uint64_t call_tick, return_tick;
    VEC(struct trial_call) calls;
};

/* In ticks, for one call, by the cheapest trial: the others have been disturbed. */
struct call_cost {
    double inside, whole;
};

/* For an event of WIRE_SITE_TRIAL, at the thread's last tick. */
void cost_see_trial(struct session *session, struct thread *thread, enum wire_kind kind);
/* Of one event; 0 until a trial has ended. */
double cost_of_probe_ticks(const struct session *session);

/*
 * A lower bound: the time measured in our handler and in waits for the recorder, plus this
 * machine's price of a signal for each sample and of a clock reading for each event.
 */
uint64_t cost_so_far_ns(const struct session *session);
