/* The hardware counters of GPUs, as tables and as lanes of the timeline. */
#pragma once

#include "export/html/bins.h"
#include "export/html/table.h"

void html_add_gpu_counter_tables(struct html_tables *tables, const struct profile *profile);
/* Adds to the timeline's `counters` and `counters_left_out`, which must be there. */
void html_add_gpu_counter_lanes(json_t *timeline, const struct profile *profile,
                                const struct bins *bins);
