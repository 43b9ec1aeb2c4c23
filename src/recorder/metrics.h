/* Each process's use of the machine over time, read from outside it. */
#pragma once

#include "recorder/session.h"

void metrics_poll(struct session *session);
/* Writes the last values, and fills in the totals if the process left them. */
void metrics_finish(struct session *session, struct process *process, uint64_t usage[USAGE_COUNT]);

/* In MHz; 0 if the kernel does not say. */
double metrics_cpu_frequency(const char *sysfs_root, unsigned cpu);

#define METRICS_NO_FREQUENCY_WHY "the kernel has no cpufreq driver, as in most virtual machines"
#define METRICS_NO_FREQUENCY_FIX "run on a machine whose kernel reports it"
