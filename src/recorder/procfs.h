/* What /proc says of other processes. */
#pragma once

#include "base/common.h"

struct process_status {
    bool is_zombie, is_stopped;
    uint64_t minor_faults, major_faults, virtual_bytes, resident_bytes;
    uint64_t user_ns, system_ns; /* in steps of 10 ms */
    unsigned last_cpu;
};

/* False if /proc is missing, or belongs to another pid namespace. */
bool procfs_is_ours(void);
uint64_t procfs_pid_namespace(int pid);
/* The pid by which we know a process of another namespace; 0 if we cannot see it. */
int procfs_find_foreign(uint64_t pid_namespace, int pid);

bool procfs_read_status(int pid, struct process_status *status);
bool procfs_has_ended(int pid);
/* The number after `key` in the text of a file such as /proc/PID/io. */
bool procfs_number_after(const char *text, const char *key, uint64_t *number);

/* Opens a file that the process has loaded, as the process sees it. Negative on failure. */
int procfs_open_module(int pid, const char *path);
