/* Writes the .eh_frame of the stubs, and its search table. Offsets are those of the image. */
#pragma once

#include "base/bytes.h"
#include "binary/patch/rules.h"
#include "format/probes.h"

struct stub_unwind {
    byte_vec frames;
    VEC(struct stub_entry) entries;
    bool has_failed; /* a rule could not be carried over */

    bool is_open;
    struct cfi_row row;
    uint32_t offset, depth;
};

/*
 * From `offset` on, the rules are `row` (none if NULL), with a stack pointer that is `depth` lower
 * than they assume. Each stub ends with NULL.
 */
void stub_unwind_set(struct stub_unwind *unwind, uint32_t offset, const struct cfi_row *row,
                     uint32_t depth);
/* Forgets the stubs that start at or after the offset, and any failure. */
void stub_unwind_take_back(struct stub_unwind *unwind, uint32_t offset);
/* Appends both tables to the image, and fills in their places. */
void stub_unwind_finish(struct stub_unwind *unwind, byte_vec *image, struct probe_header *header);
void stub_unwind_free(struct stub_unwind *unwind);

/* Whether the rules may depend on the value in a register, which has DWARF's number. */
bool stub_unwind_may_use(const struct cfi_row *row, unsigned number);
