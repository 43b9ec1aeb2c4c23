/* What the probes of patched code do, beyond the fast paths in arch/. */
#pragma once

#include "format/probes.h"
#include "format/wire.h"

/* Whether a module of this process has ever had its probes switched on. */
extern bool probes_are_active;

/* Gives a module's probes their handlers. The first call also measures them. */
void probes_connect(struct probe_data *data);
/* The slow path of every handler. `place` is the event's second word. */
void probes_take(enum wire_kind kind, uint64_t place);
/* Tells the recorder something of the calling thread's stacks, if it has probes to make sense of.
 */
void probes_hint(enum wire_kind kind, uint64_t place);
/* Calls a function of the program's, which may have probes, without their being counted. */
uintptr_t probes_call_unseen(uintptr_t (*function)(void));

/* These are in arch/. Plain handlers read the cycle counter and nothing more. */
void cpu_probe_set_handlers(struct probe_data *data, bool are_plain);
/* The handler of a progress point, whose word is the address of a struct wire_point. */
__attribute__((visibility("hidden"))) void cpu_probe_progress(void);
/* An empty function, with the probes of the data's first site. */
void cpu_probe_trial(const struct probe_data *data);
/* For a function that may call libraries from a handler. False if it could not be called. */
bool cpu_call_keeping_vectors(void (*function)(void));
