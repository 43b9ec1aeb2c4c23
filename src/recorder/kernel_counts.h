/*
 * Turns the counts that a plug-in sends for each kernel into spans. They wait for the kernel's
 * slice, which gives them their time, name and launch, and says whether they are wanted at all.
 */
#pragma once

#include "recorder/session.h"

/*
 * Asks the plug-in to count a set on a GPU; call it before the program starts. The set must outlive
 * the session. `vendor_names` has one for each column, and NULL for a derived one.
 */
void kernel_counts_plan(struct session *session, uint64_t pci, const struct counter_set *set,
                        const char *const *vendor_names);
