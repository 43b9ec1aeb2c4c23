/* The life of a profiled process: its start, forks, exec and exit. */
#pragma once

#include "runtime/link.h"

void process_start(void);

/* Starts following the process, or the child of a raw fork, if that has not happened yet. */
static inline bool process_is_followed(void)
{
    if (unlikely(gate_state() == GATE_UNKNOWN))
        process_start();
    return gate_state() == GATE_OPEN || gate_state() == GATE_PAUSED;
}

void process_set_paused(bool paused);
/* After a change in whether the process is in a selected region. */
void process_update_gate(void);

/* Stops sampling and recording for good, so that the runtime makes no more system calls. */
void process_withdraw(void);

/* In a child of vfork, which shares its parent's memory, these two do nothing. */
void process_before_exec(void);
void process_after_failed_exec(void);
