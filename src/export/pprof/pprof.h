/* A profile for pprof: time on and off the CPU by stack, and GPU time by launching stack. */
#pragma once

#include <stdio.h>

#include "analysis/profile.h"

void pprof_write(const struct profile *profile, FILE *out);
