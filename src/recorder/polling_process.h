/* What the child does that polls GPUs and AI NICs for the recorder. */
#pragma once

#include "devices/poller.h"

struct polling_plan {
    struct poll_request request;
    uint64_t period_ns;
};

/*
 * The work of a driver_process, for a polling_plan. Each order is the PCI address of a GPU that a
 * program uses. It sends poll_results, and after the last round one with no label.
 */
void polling_process_run(const void *plan, int out_fd, int orders_fd);
