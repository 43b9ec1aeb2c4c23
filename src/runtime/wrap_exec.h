/* Carries the runtime into the programs that this one starts. Safe after vfork. */
#pragma once

#include "runtime/environment.h"
#include "runtime/thread.h"

/* Declares memory for a copy of `environment`: the thread's, or else the stack. vfork rules out
 * mmap. */
#define EXEC_ROOM(room, environment) \
    size_t room##_count = environment_room(environment, &recorder.settings); \
    bool room##_fits = local.thread && room##_count <= ARRAY_SIZE(local.thread->exec_room); \
    char *room##_on_stack[room##_fits ? 1 : room##_count]; \
    char **const room = room##_fits ? local.thread->exec_room : room##_on_stack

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
