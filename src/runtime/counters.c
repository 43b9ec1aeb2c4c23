#include "runtime/counters.h"

void counters_start(struct thread *thread, bool is_alone)
{
    (void)thread;
    (void)is_alone;
}

void counters_stop(struct thread *thread)
{
    (void)thread;
}

uint32_t counters_read(struct thread *thread, uint64_t values[MEASURE_MAX_COUNTERS])
{
    (void)thread;
    (void)values;
    return 0;
}
