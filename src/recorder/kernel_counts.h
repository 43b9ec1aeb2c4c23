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

/* What one process has waiting. It starts as NULL. */
struct kernel_counts;

/* `counts` is a private copy, of `size` bytes. False if it makes no sense. */
bool kernel_counts_take(struct session *session, struct process *process,
                        struct kernel_counts **waiting, const struct wire_counts *counts,
                        size_t size);
/* For a slice whose dispatch has a set. A `label` of 0 says that the recording leaves it out. */
void kernel_counts_see_slice(struct session *session, struct process *process,
                             struct kernel_counts **waiting, uint32_t label, uint64_t start,
                             const struct wire_slice *slice);
/* A kernel whose counts have not all come by now is written as lost. Frees `waiting`. */
void kernel_counts_finish(struct session *session, struct process *process,
                          struct kernel_counts *waiting);
