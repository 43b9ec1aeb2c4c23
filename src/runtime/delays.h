/*
 * The pauses of causal experiments. A thread pays what it owes after each of its samples, and
 * before it wakes or waits for another. All of this does nothing in a run that is not causal,
 * leaves errno alone, and is safe in signal handlers.
 */
#pragma once

#include "runtime/thread.h"

void delays_begin_thread(struct thread *thread);
/* In the sampler's handler, once it has the frames. */
void delays_take_sample(struct thread *thread, uint64_t weight_ns);

/* See runtime/plugin.h for these. */
void delays_pay(void);
void delays_begin_wait(void);
void delays_end_wait(bool was_woken);
bool delays_set_idle(bool is_idle);
