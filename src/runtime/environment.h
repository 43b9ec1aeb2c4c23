/*
 * The variables that bring the runtime into a program. They are added at each exec and taken out
 * again at start-up, so the program sees the environment that it would have had alone.
 * Nothing here allocates, so it is safe after vfork.
 */
#pragma once

#include "format/wire.h"

/* The value of `name`, or NULL. */
const char *environment_find(char *const environment[], const char *name);

/* How many pointers' worth of memory environment_with_ours needs. */
size_t environment_room(char *const environment[], const struct wire_settings *settings);
/* A copy with our variables, in `room`. One that already names a recorder is given back as it is.
 */
char *const *environment_with_ours(char *const environment[], const struct wire_settings *settings,
                                   const char *handle, char **room);
void environment_hide_ours(void);
