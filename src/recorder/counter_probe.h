/* Finds out whether the kernel will count an event for this user, by trying it. */
#pragma once

#include "recorder/counter_names.h"

/* Events that stay open, so that each is tried beside those before it. A zeroed one is empty. */
struct counter_probe {
    VEC(int) descriptors;
};

/* With a `period`, tries it for sampling. On failure, says why in `obstacle`. */
bool counter_probe_add(struct counter_probe *probe, const struct wire_perf_event *event,
                       uint64_t period, struct counter_obstacle *obstacle);
/* Closes all but the first `count`. */
void counter_probe_keep(struct counter_probe *probe, size_t count);
/* Gives the definition an obstacle unless it can be counted, or sampled on, when it is alone. */
void counter_probe_alone(struct counter_definition *definition, uint64_t period);
/* If so, it says so in `obstacle`. */
bool counter_probe_lacks_pmu(struct counter_obstacle *obstacle);
