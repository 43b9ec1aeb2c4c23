/* The Python frames of a GPU launch, which take no native unwinding and no system call. */
#pragma once

#include "runtime/thread.h"

/* Whether this process's launches can have any. */
bool python_launch_is_possible(void);
/* Both append to the frames of `in_call`. The first says whether it reached the root. */
bool python_launch_add_own_frames(struct thread *thread);
/* On a thread of PyTorch's autograd, those of the main thread, which waits in `backward`. */
void python_launch_add_waiters_frames(struct thread *thread);
