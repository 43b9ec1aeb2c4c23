/* AMD's best-known counters, and what comes closest to each on NVIDIA's GPUs. */
#pragma once

/* The other vendor's name for it, in either direction; NULL if none is known. */
const char *counter_counterpart(const char *name);
