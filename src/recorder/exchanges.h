/* Checks and records what a program says of its calls' places, its ranks and its communicators. */
#pragma once

#include "recorder/session.h"

/*
 * `label` is that of `name`. If the caller has a stack, it is the thread's last frames. The result
 * is remembered for the loop of plain events.
 */
struct call_site exchanges_call_site(struct session *session, const struct thread *thread,
                                     uint32_t name, uint32_t label, struct wire_caller caller);

/* These give false if the event makes no sense. */
bool exchanges_take_repeat(struct session *session, struct thread *thread, struct call_site site,
                           const struct repeated_calls *calls);
bool exchanges_take_communicator(struct session *session, uint64_t group, uint32_t name_label,
                                 const void *runs, size_t size);
bool exchanges_take_rank(struct session *session, struct process *process, uint64_t rank,
                         uint64_t rank_count);
