/*
 * Stack sampling. A timer on the thread's CPU clock needs no permission and sees system calls, but
 * fires only at the kernel's tick. For higher rates a perf event samples user time, and the timer
 * is left with the time in the kernel. Each sample carries its weight, so both give the same
 * shares. The overflows of a counter give samples too, which weigh in events.
 */
#pragma once

#include "runtime/thread.h"

void sampler_prepare_process(void);
/* `thread` must be the calling one. `is_alone` says that the process has no other. */
void sampler_start(struct thread *thread, bool is_alone);
void sampler_stop(struct thread *thread);
/* Call before the limit on queued signals becomes `limit`. */
void sampler_heed_signal_limit(uint64_t limit);
