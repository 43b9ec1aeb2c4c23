/* Draws a thread's samples as nested slices, one for as long as a frame stays on the stack. */
#pragma once

#include "analysis/replay.h"
#include "export/pftrace/events.h"

/* On a row for each thread, as rocprof-sys has it. */
void pftrace_draw_sample(struct pftrace_exporter *exporter, const struct sample *sample);
/* On a row for each thread and counter. */
void pftrace_draw_overflow(struct pftrace_exporter *exporter, const struct overflow *overflow);
/* Ends the slices that are open, and frees the rows. */
void pftrace_finish_drawing(struct pftrace_exporter *exporter);
