/* Reads a thread's chunks into the recording, with its samples and its other events in one order.
 */
#pragma once

#include "recorder/session.h"

/* Records that shared memory held something that no runtime would write. */
void drain_note_damage(struct session *session);
/* Reads a fair share. Says whether the thread had filled a chunk, and so may soon fill more. */
bool drain_thread(struct session *session, struct thread *thread);
/* Reads what is left, and ends the regions that are still open: at `tick`, if that is later. */
void drain_to_end(struct session *session, struct thread *thread, uint64_t tick,
                  enum region_end how);
