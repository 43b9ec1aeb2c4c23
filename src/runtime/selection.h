/* SELECTED_REGIONS: the process is recorded only while one of its threads is in such a region. */
#pragma once

#include "runtime/thread.h"

static inline bool selection_is_on(void)
{
    return *recorder.settings.selected_regions;
}

void selection_prepare_process(void);
/* Whether a selection keeps the process from being recorded now. */
bool selection_is_outside(void);
/* Before a begin is written, and after an end is. */
void selection_begin(struct thread_state *state, uint32_t name);
void selection_end(struct thread_state *state);
/* For a range that any thread may end. Leave it if it was selected. */
bool selection_enter_range(uint32_t name);
void selection_leave_range(void);
void selection_end_thread(struct thread_state *state);
/* In the child of a fork, before it is announced. */
void selection_restart_alone(void);
