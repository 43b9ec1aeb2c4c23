/* One process's GPU work and counters, as rocprofv3's results.json. It is written as it goes. */
#pragma once

#include "analysis/profile.h"

struct rocprofv3_choice {
    uint32_t process;
    uint32_t categories; /* from rocprofv3_survey */
    /* Samples of a whole GPU that fall in no kernel. One file of each host should have them. */
    bool keeps_outside;
};

/* For each process, a bit for each category of GPU records that it has. */
id_vec rocprofv3_survey(struct run *run);
int rocprofv3_write_json(const struct profile *profile, struct rocprofv3_choice choice,
                         const char *path);
