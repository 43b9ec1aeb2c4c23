/* AMD SMI, for what sysfs did not give. The first call loads it; all are for one thread. */
#pragma once

#include "devices/amd/metrics_table.h"

struct smi_state {
    bool is_ready;
    char text[256]; /* its version and path, or else what follows "AMD SMI" to say why not */
};

const struct smi_state *smi_start(void);
/* `pci` is as gpu_pci gives it. */
void smi_read_table(struct metrics_table *table, uint64_t pci);
bool smi_read_memory_used(uint64_t pci, uint64_t *bytes);
