/*
 * Works out where a thread was off the CPU. The amount comes from its CPU clock, so CPU time and
 * waiting add up to its life; the place is the blocking call that it was in, if it was in one.
 */
#pragma once

#include "recorder/session.h"

void waits_begin_call(struct session *session, struct thread *thread, uint64_t tick, uint32_t stack,
                      uint32_t flags);
/* `cpu_ns` is 0 if the call was too short to have blocked. */
void waits_end_call(struct session *session, struct thread *thread, uint64_t tick, uint64_t cpu_ns);
void waits_see_sample(struct session *session, struct thread *thread,
                      const struct pending_sample *sample);
/* Records a call that is still going on, so that a kill does not lose it. */
void waits_catch_up(struct session *session, struct thread *thread, uint64_t tick);
void waits_end_thread(struct session *session, struct thread *thread, uint64_t tick);
