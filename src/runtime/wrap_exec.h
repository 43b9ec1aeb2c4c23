/* Carries the runtime into the programs that this one starts. Safe after vfork. */
#pragma once

#include "base/common.h"

/* As for execveat; with `search`, as for execvp. */
struct exec_target {
    int folder;
    const char *path;
    int flags;
    bool search;
};

/* Whether the runtime should go into the program. If something stops it, tells the user. */
bool exec_may_follow(struct exec_target target);
/* Returns only on failure, with -1 and errno. */
int exec_run(struct exec_target target, char *const argv[], char *const envp[]);
