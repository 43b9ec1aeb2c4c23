/* The counting process: it sets up each GPU in turn, and then gives each a thread to collect. */
#pragma once

#include "settings/settings.h"

/* Sends to `out_fd` what counting_pipe.h describes. It stops when `stop_fd` is closed. */
__attribute__((noreturn)) void counting_process_run(const struct settings *settings,
                                                    bool use_cycle_counter, int out_fd,
                                                    int stop_fd);
