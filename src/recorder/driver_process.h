/*
 * A child of the recorder that calls a vendor's library, so that a crash or a hang in there costs
 * only what the child was to read. It has a pipe for its orders, and one for what it sends.
 */
#pragma once

#include <sys/types.h>

#include "base/bytes.h"

struct driver_process {
    pid_t pid;
    int fd, orders_fd; /* -1 once they are closed */
    byte_vec inbox;
};

#define DRIVER_PROCESS_NONE ((struct driver_process){-1, -1, -1, {0}})
#define DRIVER_PIPE_SIZE MIB

/* The child does `work`, which ends with its orders. 0, or -errno with no message. */
int driver_process_start(struct driver_process *process, const char *name,
                         void (*work)(const void *context, int out_fd, int orders_fd),
                         const void *context);
/* Adds what has come to the inbox. Gives its size, or -1 if the child has ended. */
ssize_t driver_process_receive(struct driver_process *process, uint64_t patience_ns);
/* For a child that has ended: the name of the signal, or "it exited". */
const char *driver_process_cause_of_death(struct driver_process *process);
void driver_process_end_orders(struct driver_process *process);
/* Kills it, and does not wait: a driver can hold a killed process for ever. */
void driver_process_dismiss(struct driver_process *process);

/* For the child, in any thread. It ends if the recorder has gone. */
void driver_process_send(int out_fd, const void *data, size_t size);
