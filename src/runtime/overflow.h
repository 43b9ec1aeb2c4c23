/* The perf event that signals a thread each time that a counter has counted so many events. */
#pragma once

#include "runtime/thread.h"

bool overflow_is_wanted(void);
/* `thread` must be the calling one. `is_alone` says that the process has no other. */
void overflow_start(struct thread *thread, bool is_alone);
void overflow_stop(struct thread *thread);
/* No more threads start it. */
void overflow_give_up(const char *why, const char *fix);
/* In the handler: how many events a perf event's signal stands for; 0 if it is another's. */
uint64_t overflow_take_signal(struct thread *thread, const siginfo_t *info);
