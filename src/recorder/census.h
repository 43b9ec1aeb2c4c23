/* Notices processes and threads as they come and go. */
#pragma once

#include "recorder/session.h"

/* Takes in newcomers, drains every thread, and retires those that said they have ended. */
bool census_drain(struct session *session);
/* Retires the processes that are gone, whether or not they said so. */
void census_check_processes(struct session *session);
/* A launcher saw its program end at `tick`, which is more exact than our own looking. */
void census_program_ended(struct session *session, uint32_t launch, int pid, uint64_t tick);
void census_retire_all(struct session *session);
