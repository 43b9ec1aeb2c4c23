/* Draws a thread's samples as nested slices, one for as long as a frame stays on the stack. */
#pragma once

#include "analysis/replay.h"
#include "export/pftrace_events.h"

struct pftrace_frames {
    struct pftrace_row row;
    id_vec open, opening; /* paths; the first has the outermost first, the second the innermost */
    uint64_t end;         /* nothing more is drawn before this */
    uint64_t cpu_step_ns; /* the weight of the last CPU sample */
};

/* The row must have been started. */
void pftrace_frames_add(struct pftrace_exporter *exporter, struct pftrace_frames *frames,
                        const struct sample *sample);
/* Ends the slices that are open, and frees the lists. */
void pftrace_frames_finish(struct pftrace_exporter *exporter, struct pftrace_frames *frames);
