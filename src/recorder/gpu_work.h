/*
 * Ties each slice to its launch, and writes it. A launch and its work come from different threads,
 * in either order, so recent launches are remembered and a slice may wait a little for its own.
 */
#pragma once

#include "recorder/session.h"

void gpu_work_see_device(struct session *session, struct process *process,
                         const struct gpu_identity *identity);
/* Before the launch's own region begins. The work of a hidden launch is left out. */
void gpu_work_see_launch(struct session *session, const struct thread *thread, uint64_t flow,
                         uint32_t stack, bool is_hidden);
/* The flow is the recording's. */
void gpu_work_take(struct session *session, struct process *process, uint32_t label, uint64_t tick,
                   const struct wire_slice *slice);
/* In place of that, for a slice that is not wanted. */
void gpu_work_skip(struct session *session, struct process *process,
                   const struct wire_slice *slice);
/* False if they make no sense. */
bool gpu_work_take_counts(struct session *session, struct process *process,
                          const struct wire_counts *counts, size_t size);
/* Writes the slices that need wait no longer. */
void gpu_work_settle(struct session *session, struct process *process);
/* Writes all that wait, and frees what the process had. */
void gpu_work_finish(struct session *session, struct process *process);
