/* A thread's CPU counters. Safe in signal handlers. */
#pragma once

#include "runtime/thread.h"

/* On the thread itself, also in the child of a fork. */
void counters_start(struct thread *thread, bool is_alone);
void counters_stop(struct thread *thread);
/* Running totals, in the order of the settings. Gives a bit for each one that it could read. */
uint32_t counters_read(struct thread *thread, uint64_t values[MEASURE_MAX_COUNTERS]);
