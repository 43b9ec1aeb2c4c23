/* What the checks of sonde doctor share. */
#pragma once

#include "analysis/profile.h"
#include "settings/settings.h"

#define DOCTOR_GPU_WORKLOAD "--self-test-gpu"

/* A run of `sonde doctor WORD...` under `sonde run`. */
struct self_test {
    char *folder;
    int status; /* the workload's, or -1 */
    bool is_open;
    struct run run;
    struct profile profile;
};

PRINTF_LIKE(4, 5)
void doctor_say(bool works, const char *subject, const char *fix, const char *format, ...);
/* `flag` is for sonde run. `detail` may be NULL. */
void self_test_run(struct self_test *test, char *flag, char *word, char *detail);
void self_test_free(struct self_test *test);

/* False if there is no GPU, or if the work of one is not traced as it should be. */
bool doctor_check_gpus(const struct settings *settings);
/* Does a little on a GPU of the vendor. */
int doctor_run_gpu_workload(const char *vendor);
