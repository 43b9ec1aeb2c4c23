#include "recorder/kernel_counts.h"

#include <stdio.h>

void kernel_counts_plan(struct session *session, uint64_t pci, const struct counter_set *set,
                        const char *const *vendor_names)
{
    struct wire_kernel_plan *plan = &session->pool.control->kernel_plan;
    struct wire_kernel_set *shared = &plan->sets[plan->set_count % WIRE_MAX_KERNEL_SETS];

    plan->source = set->source;
    shared->pci = pci;
    shared->interval_cycles = set->interval_cycles;
    shared->column_count = (uint32_t)set->column_count;
    for (size_t i = 0; i < set->column_count; i++)
        snprintf(shared->names[i], WIRE_COUNTER_NAME_SIZE, "%s",
                 vendor_names[i] ? vendor_names[i] : "");
    plan->set_count++;
}
