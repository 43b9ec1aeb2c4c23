/* Does what its arguments say on the stand-in GPUs: triad:MS fma:MS idle:MS gpu:N push:NAME pop */
#include <errno.h>
#include <sonde.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "cupti_pm.h"

int cuInit(unsigned flags);

int main(int argc, char **argv)
{
    uint32_t gpu = 0;

    cuInit(0);
    for (int i = 1; i < argc; i++) {
        char *value = argv[i];
        const char *step = strsep(&value, ":");
        double number = value ? strtod(value, NULL) : 0;
        uint64_t ns = (uint64_t)(number * NS_PER_MS);
        struct timespec left = timespec_of_ns(ns);

        if (!strcmp(step, "triad"))
            standin_run(step, (struct standin_work){.gpu = gpu, .load = LOAD_TRIAD}, ns);
        else if (!strcmp(step, "fma"))
            standin_run(step, (struct standin_work){.gpu = gpu, .load = LOAD_FMA}, ns);
        else if (!strcmp(step, "gpu"))
            gpu = (uint32_t)number;
        else if (!strcmp(step, "push"))
            sonde_push(value);
        else if (!strcmp(step, "pop"))
            sonde_pop();
        else if (!strcmp(step, "idle"))
            while (nanosleep(&left, &left) && errno == EINTR)
                continue;
        else
            return 99;
    }
    return 0;
}
