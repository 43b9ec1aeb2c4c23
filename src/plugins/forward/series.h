/* Adds up a thread's polls by function and call site, so that a busy loop makes few events. */
#pragma once

#include "runtime/plugin.h"

struct poll {
    const char *function; /* must stay, and is compared by address */
    enum category category;
    const void *caller;
};

extern __thread __attribute__((tls_model("initial-exec"))) size_t series_count;

void series_add(const struct sonde_runtime *runtime, struct poll poll, uint64_t start_tick,
                uint64_t end_tick);
void series_send(const struct sonde_runtime *runtime);
