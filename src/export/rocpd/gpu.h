/* Kernels, copies, allocations and marker ranges, with where they were launched; and counters. */
#pragma once

#include "analysis/replay.h"
#include "export/rocpd/ids.h"

void rocpd_write_gpu_work(struct rocpd_ids *ids, const struct selection *selection);
