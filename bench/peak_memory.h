/* The peak resident memory of a benchmark's program. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* getrusage would include the launcher, from before the exec. */
static inline long peak_kb(void)
{
    FILE *status = fopen("/proc/self/status", "r");
    char line[256];
    long kb = 0;

    while (status && fgets(line, sizeof(line), status))
        if (!strncmp(line, "VmHWM:", 6))
            kb = strtol(line + 6, NULL, 10);
    if (status)
        fclose(status);
    return kb;
}
