/* Runs the program as a child, in such a way that neither it nor our parent can tell. */
#pragma once

#include "recorder/client.h"

/*
 * Checks, before anything is created, that the command can be run; fails with -ENOENT or -EACCES
 * if not. Gives what keeps it from being profiled, or NULL.
 */
int launch_check(const char *command, const struct obstacle **obstacle);

/*
 * Starts the program and passes signals on until it ends. Fails if it could not be started. Of our
 * own descriptors only stderr, the client's and, if it is kept, stdout are left, and all signals
 * stay blocked.
 */
int launch_and_wait(const struct client *client, char *const command[], bool preload,
                    bool keeps_stdout, struct done *done);

/* Ends this process as the program ended. */
__attribute__((noreturn)) void launch_exit_like(const struct done *done);
