/* Runs the program as a child, in such a way that neither it nor our parent can tell. */
#pragma once

#include "recorder/client.h"

/*
 * Checks, before anything is created, that the command can be run; fails with -ENOENT or -EACCES
 * if not. Gives what keeps it from being profiled, or NULL.
 */
int launch_check(const char *command, const struct obstacle **obstacle);

struct launch_wishes {
    bool preload, keeps_stdout;
    /* If not NULL, called once the program runs, with descriptors closed and signals blocked. */
    void (*on_start)(void *context, const char *folder);
    void *context;
    int kept_fd;
};

/*
 * Starts the program and passes signals on until it ends. Fails if it could not be started. Of our
 * own descriptors only stderr, the client's and those that are kept are left, and all signals
 * stay blocked.
 */
int launch_and_wait(const struct client *client, char *const command[],
                    const struct launch_wishes *wishes, struct done *done);

/*
 * Does the work, which gives an exit status, in a copy of this process, and passes signals on until
 * that ends. `was_interrupted` tells whether one of them, such as Ctrl-C's, asked us to end.
 */
int launch_copy_and_wait(int (*work)(void *context), void *context, struct done *done,
                         bool *was_interrupted);

/* Ends this process as the program ended. */
__attribute__((noreturn)) void launch_exit_like(const struct done *done);
