/* Keeps a process's table of descriptors in order. */
#pragma once

#include <stddef.h>

/* Closes every descriptor but the given ones, and points unkept standard ones at /dev/null. */
void descriptors_close_except(const int kept[], size_t kept_count);
/* Fills closed standard descriptors until the next exec, so that our files cannot land on them. */
void descriptors_guard_standard(void);
