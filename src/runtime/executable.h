/* Tells, before an exec, whether the runtime can be preloaded into a program. Safe after vfork. */
#pragma once

#include "base/common.h"

struct obstacle {
    const char *why, *fix;
};

/* There is no such program, so the exec is going to fail. */
extern const struct obstacle executable_is_missing;

/* NULL if there is none. Arguments as for execveat. */
const struct obstacle *executable_obstacle(int folder, const char *path);

/* The same for the program that execvp would find, given PATH's value or NULL. */
const struct obstacle *executable_obstacle_on_path(const char *file, const char *search_path);
