/* How much of the programs' time the profiler has taken. */
#pragma once

#include "recorder/session.h"

/*
 * A lower bound: the time measured in our handler and in waits for the recorder, plus this
 * machine's price of a signal for each sample and of a clock reading for each event.
 */
uint64_t cost_so_far_ns(const struct session *session);
