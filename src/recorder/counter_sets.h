/* Writes sets of GPU counters and their spans, and at the end says what went wrong with them. */
#pragma once

#include "format/gpu_counters.h"
#include "recorder/session.h"

/*
 * `process` is the one whose kernels are counted, and which has defined the GPU already. With NULL
 * the set is of the whole device. The result lasts as long as the session; the arguments need not.
 */
struct recorded_set *counter_sets_define(struct session *session, const struct process *process,
                                         const struct gpu_identity *gpu,
                                         const struct counter_set *set);
/* The span's kernel is a label. Values that the set has no place for are left out. */
void counter_sets_add_span(struct session *session, struct recorded_set *set,
                           const struct counted_span *span);
/* Notes lost samples, and sets whose counters all read zero. */
void counter_sets_note_faults(struct session *session);
