/*
 * Even for an instant, a descriptor of ours can be the one that another thread is about to dup2 or
 * close. So what needs one is done by a helper with a table of its own, while this thread waits.
 */
#pragma once

#include "runtime/thread.h"

/* `work` has a few KB of stack, and no TLS of its own. 0 or -errno. Safe in signal handlers. */
long own_table_call(struct thread *thread, void (*work)(void *), void *argument);
