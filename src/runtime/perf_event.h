/* A perf event that signals one thread as it uses user time. A mapping keeps it alive. */
#pragma once

#include "runtime/thread.h"

/* Gives the mapped page, or -errno. `is_alone` says that the process has no other thread. */
long perf_event_start(struct thread *thread, uint64_t period_ns, bool is_alone);
