/* The hardware counters of GPUs: values of kernels, and samples of those that were streamed. */
#pragma once

#include "analysis/counter_history.h"
#include "export/rocpd/ids.h"

struct rocpd_counters {
    struct rocpd_ids *ids;
    struct counter_history *history; /* NULL if there are no counters */
    struct map rows;                 /* of rocpd_info_pmc */
};

/* `event` is that of the kernel's dispatch. */
void rocpd_add_kernel_counters(struct rocpd_counters *counters, const struct slice *kernel,
                               int64_t event);
void rocpd_add_streams(struct rocpd_counters *counters, const struct selection *selection);
