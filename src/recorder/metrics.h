/* Each process's use of the machine over time, read from outside it. */
#pragma once

#include "recorder/session.h"

struct label_text {
    const char *name, *unit;
    enum category category;
};

/* Whether there is anything to poll, of processes or of the node. */
bool metrics_are_wanted(const struct settings *settings);
/* Before the program starts, since the node's counts run from here. */
void metrics_start(struct session *session);
void metrics_poll(struct session *session);
/* Writes the last values, and fills in the totals if the process left them. */
void metrics_finish(struct session *session, struct process *process, uint64_t usage[USAGE_COUNT]);

/* Whether CPU_METRICS and the categories allow it. */
bool metrics_allow(const struct settings *settings, enum metric metric);
/* Writes the value if it is new. `track` is defined on first use, as one of `process`. */
void metrics_put(struct session *session, const struct process *process, uint32_t *track,
                 const struct label_text *label, struct series *series, uint64_t tick,
                 double value);

/* In MHz; 0 if the kernel does not say. */
double metrics_cpu_frequency(const char *sysfs_root, unsigned cpu);

#define METRICS_NO_FREQUENCY_WHY "the kernel has no cpufreq driver, as in most virtual machines"
#define METRICS_NO_FREQUENCY_FIX "run on a machine whose kernel reports it"
