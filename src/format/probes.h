/*
 * What patched code and the runtime agree on. Rewritten binaries hold it, so it only ever grows at
 * the end, and every later runtime must serve them.
 *
 * A module with probes has two more areas: an image, which is read and executed and starts with a
 * probe_header, and its probe_data, which is zeroed at first.
 */
#pragma once

#include "base/common.h"

#define PROBE_MAGIC "SondePrb"
#define PROBE_VERSION 1
/* Of the note in a rewritten file: see probe_note.h. */
#define PROBE_NOTE_OWNER "Sonde"
#define PROBE_NOTE_TYPE 1

/*
 * Unless its site's word is 0, a probe pushes the word and calls a handler, which returns with
 * `ret $8`. So handlers are set before any word and never cleared, and one that is called just as
 * its site is silenced gets a word of 0. The handler keeps every register but the flags. The stack
 * has any alignment. The place above the word is the event's stack position: for PROBE_CALL and
 * PROBE_RETURN, that of the function's return address; for a loop, PROBE_LOOP_DEPTH below the
 * function's stack pointer.
 */
#define PROBE_LOOP_DEPTH 136

enum probe_handler {
    PROBE_CALL = 0,
    PROBE_RETURN = 1, /* also before a tail call */
    PROBE_LOOP_BEGIN = 2,
    PROBE_LOOP_END = 3,
    PROBE_COUNT = 4,
    PROBE_HANDLERS = 8
};

struct probe_data {
    uint64_t handlers[PROBE_HANDLERS];
    uint64_t words[]; /* one for each site; the runtime gives them their meaning */
};

enum probe_site_kind {
    PROBE_SITE_FUNCTION = 0,
    PROBE_SITE_LOOP = 1,
    PROBE_SITE_COVERED_FUNCTION = 2,
    PROBE_SITE_COVERED_BLOCK = 3,
};

/* Addresses are those of the module's file. Texts are offsets from the header; 0 is none. */
struct probe_site {
    uint64_t address;
    uint32_t kind, function; /* the index of its function's first site */
    uint32_t label, name, file, line;
};

/* The stub's code from `offset` up to the next entry stands for this address of the module. */
struct probe_origin {
    uint32_t offset;
    uint32_t is_probe; /* it is our own code, not a moved instruction */
    uint64_t address;
};

struct probe_table {
    uint32_t offset, count; /* from the header */
};

struct probe_header {
    char magic[8];
    uint32_t version, image_size;
    uint32_t data_offset, data_size; /* from the header; on pages of its own, after the image */
    struct probe_table sites, origins;
    struct probe_table eh_header, eh_frames; /* bytes: the unwind information of the stubs */
    uint32_t settings; /* a text of NAME=VALUE lines, weaker than any that a run is given */
    uint32_t spare;
};
