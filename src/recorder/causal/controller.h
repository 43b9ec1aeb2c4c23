/*
 * Runs causal experiments, on a thread of its own: it reads debug info and keeps exact time, and
 * draining can wait for neither. These calls are the draining thread's. All but one do nothing
 * unless the run is causal.
 */
#pragma once

#include "recorder/session.h"

void controller_start(struct session *session);
/* Only in a causal run: the thread's last sample, while its frames are still in the reader. */
void controller_see_sample(struct session *session, const struct thread *thread);
/* Whether the first experiment waits for samples, so that they should be drained soon. */
bool controller_is_hungry(const struct session *session);
/* Writes the experiments that have ended. */
void controller_write(struct session *session);
/* The programs have ended. */
void controller_stop(struct session *session);
/* Once every sample has been seen. False if it must be called again. */
bool controller_finish(struct session *session, uint64_t patience_ns);
