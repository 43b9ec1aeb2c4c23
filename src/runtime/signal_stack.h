/*
 * Our handler runs on an alternate stack, since a thread's own may be tiny. A thread has only one:
 * the program's takes the place of ours, and the program never sees ours.
 */
#pragma once

#include "runtime/thread.h"

void signal_stack_install(struct thread *thread);
void signal_stack_remove(struct thread *thread);
