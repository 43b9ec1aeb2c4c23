/*
 * A thread's CPU counters. No descriptor is held: mappings keep the perf events alive, and are what
 * is read. Only the thread itself may call these.
 */
#pragma once

#include "runtime/thread.h"

/* Also in the child of a fork, which inherits none of the mappings. */
void counters_start(struct thread *thread, bool is_alone);
void counters_stop(struct thread *thread);
/*
 * Running totals, in the order of the settings. Gives a bit for each one that it could read. Safe
 * in signal handlers.
 */
uint32_t counters_read(struct thread *thread, uint64_t values[MEASURE_MAX_COUNTERS]);
