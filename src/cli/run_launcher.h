/* --launcher: runs mpirun or srun unprofiled, with this command put before the real program. */
#pragma once

#include "cli/run_flags.h"

/* `words` are the flags and the command, as typed. Returns only on failure, with an exit status. */
int run_launcher_exec(const struct run_request *request, char **words);
