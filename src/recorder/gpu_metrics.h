/* Chooses the metrics of GPUs and AI NICs, and writes what the process that polls them sends. */
#pragma once

#include "recorder/session.h"

/* NULL if none are wanted. They last as long as the recorder. */
struct gpu_metrics *gpu_metrics_start(struct session *session);
/* A program uses the GPU at this address, which makes it worth polling. */
void gpu_metrics_see_use(struct session *session, uint64_t pci);
void gpu_metrics_drain(struct session *session);
void gpu_metrics_finish(struct session *session);
