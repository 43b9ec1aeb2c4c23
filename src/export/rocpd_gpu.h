/* Kernels and copies, each with the thread and the region that launched it. */
#pragma once

#include "analysis/replay.h"
#include "export/rocpd_ids.h"

void rocpd_write_gpu_work(struct rocpd_ids *ids, const struct selection *selection);
