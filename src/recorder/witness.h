/*
 * Tells a signal sent to the launcher alone, which must be passed on, from one sent to the whole
 * process group, which the program has had already. The kernel does not say which it was, so a
 * small process waits in the group to see whether it gets the signal too. It also wakes a
 * launcher that stopped with its program, if only the program is continued.
 */
#pragma once

#include <sys/types.h>

#include "base/common.h"

struct witness {
    pid_t pid;
    int fd;
};

/* Call with the signals blocked. If it cannot start, it sees nothing. */
void witness_start(struct witness *witness);
bool witness_saw(const struct witness *witness, int signal);
/* Watches a stopped program; 0 ends that. */
void witness_watch(const struct witness *witness, pid_t program);
void witness_dismiss(const struct witness *witness);
