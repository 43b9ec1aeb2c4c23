/* The lines under the tables of sonde stat: one for each thing that is missing or in doubt. */
#pragma once

#include "analysis/counter_regions.h"

text_vec stat_notes_of(const struct counter_regions *counted);
void stat_notes_print(const struct counter_regions *counted, const char *prefix, FILE *out);
