/* Finds and decodes the entry of .eh_frame that covers an address. Safe on damaged tables. */
#pragma once

#include "base/cursor.h"

/* Bytes, and the address that the first one has when its module is loaded. */
struct eh_span {
    const uint8_t *data;
    size_t size;
    uint64_t address;
};

struct eh_entry {
    uint64_t start, size;
    uint64_t lsda; /* the address of its table of landing pads, or 0 */
    uint64_t code_alignment, return_register;
    int64_t data_alignment;
    struct cursor common_rules, rules;
    bool is_signal_frame;
};

/* The address of .eh_frame, according to .eh_frame_hdr; 0 if that is damaged. */
uint64_t eh_frame_address(struct eh_span header);
/* `frames` must hold all of .eh_frame, and may hold more. */
bool eh_frame_find(struct eh_span header, struct eh_span frames, uint64_t address,
                   struct eh_entry *entry);

enum eh_step { EH_ENTRY, EH_END, EH_DAMAGED };

/* Goes through the entries in the order of the section. `offset` starts at 0. */
enum eh_step eh_frame_next(struct eh_span frames, uint64_t *offset, struct eh_entry *entry);

/* The encoding of a pointer that is left out. */
#define EH_OMITTED 0xff

/* Reads a pointer in one of the DW_EH_PE_ encodings. `in` lies within `span`. */
uint64_t eh_read_pointer(struct cursor *in, unsigned encoding, struct eh_span span);
