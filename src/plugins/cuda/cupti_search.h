/* The search for libcupti, which tracing in the program and counting outside it share. */
#pragma once

/* As dlopen. `chosen` is the user's file, or empty. */
void *cupti_open(const char *chosen);
