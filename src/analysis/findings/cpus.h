/* The CPUs that processes may use. */
#pragma once

#include "analysis/run.h"

/* By process: how many its threads may use together; 0 if that is not known. Allocated. */
uint32_t *cpus_of_processes(const struct run *run);
