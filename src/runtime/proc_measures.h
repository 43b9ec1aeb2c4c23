/* The measures that only files in /proc have. Safe in signal handlers. */
#pragma once

#include "runtime/thread.h"

#define PROC_MEMORY_MEASURES \
    (MEASURE_BIT(PEAK_MEMORY) | MEASURE_BIT(VIRTUAL_MEMORY) | MEASURE_BIT(RESIDENT_MEMORY))
#define PROC_IO_MEASURES \
    (MEASURE_BIT(READ_CHARS) | MEASURE_BIT(WRITTEN_CHARS) | MEASURE_BIT(READ_BYTES) | \
     MEASURE_BIT(WRITTEN_BYTES))
#define PROC_MEASURES (PROC_MEMORY_MEASURES | PROC_IO_MEASURES | NETWORK_MEASURES)

/* Fills `values`, by measure, and gives the set that it read. That may be more than was wanted. */
uint64_t proc_measures_read(struct thread *thread, uint64_t wanted, uint64_t values[MEASURE_COUNT]);
/* Opens the file in the program's own table, which is harmless only as the process ends. */
uint64_t proc_measures_read_memory(uint64_t values[MEASURE_COUNT]);
