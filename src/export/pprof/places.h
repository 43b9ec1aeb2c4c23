/* The texts, mappings, functions and locations of a pprof file, each written when first used. */
#pragma once

#include "analysis/run.h"
#include "export/pprof/fields.h"
#include "export/protobuf.h"

struct pprof_line {
    uint32_t function, number;
};

struct pprof_file {
    const struct run *run;
    byte_vec bytes;
    struct strset texts;
    struct map mapping_ids, function_ids, line_ids, chain_ids, location_ids;
    VEC(const char *) files; /* by function: one that it is known to be in, or NULL */
    id_vec stack_locations;  /* of each stack's innermost frame; 0 until it is written */
    VEC(struct pprof_line) lines;
    id_vec locations;
};

void pprof_open(struct pprof_file *file, const struct run *run);
/* Writes a field that refers to a text. */
void pprof_text(struct pprof_file *file, unsigned field, const char *text);
/*
 * The innermost first, after that of the label `work` unless it is 0. They last until the next
 * call. No message may be open.
 */
const id_vec *pprof_locations(struct pprof_file *file, uint32_t stack, uint32_t work);
/* Last of all. */
void pprof_put_texts(struct pprof_file *file);
void pprof_free(struct pprof_file *file);
