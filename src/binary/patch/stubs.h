/* Writes each function's stub: its probes and its moved instructions. */
#pragma once

#include "binary/patch/draft.h"
#include "binary/patch/plan.h"
#include "binary/patch/stub_unwind.h"

/* The stubs of all functions. Their code goes straight into the plan's image. */
struct stubs {
    struct plan *plan;
    VEC(struct probe_origin) origins;
    id_vec data_distances; /* offsets of 32-bit distances that take the data to be at offset 0 */
    struct stub_unwind unwind;
    struct code_range reached; /* spans all addresses of the module that they refer to */
    VEC(struct inner_jump) inner_jumps;
};

/* Fills in the labels of the draft. NULL, or why it cannot be done; then nothing was written. */
const char *stubs_write(struct stubs *stubs, struct draft *draft);
void stubs_free(struct stubs *stubs);
