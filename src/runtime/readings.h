/* Reads the measures that the user asked for, on the calling thread. Safe in signal handlers. */
#pragma once

#include "runtime/thread.h"

/* Files are slow to read, so they come on the side of a reading that is away from its region. */
enum reading_files { READ_NO_FILES, READ_FILES_FIRST, READ_FILES_LAST };

/* Leaves out each measure that cannot be read. */
void readings_take(struct thread *thread, uint64_t wanted, enum reading_files files,
                   struct packed_reading *reading);
/* For the WIRE_SAMPLE that is about to be put. */
void readings_put_for_sample(struct thread *thread, struct stream *stream, uint64_t tick);

/* The calling thread's counters and its first reading, and its last reading. */
void readings_start(struct thread *thread, bool is_alone);
void readings_stop(struct thread *thread);
/* At an exit or an exec: the calling thread's last reading. It cannot take another's. */
void readings_end_process(void);
