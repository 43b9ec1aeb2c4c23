/* The arguments of a slice, which SQL shows as debug.NAME. Each goes into the event that is open.
 */
#pragma once

#include "analysis/replay.h"
#include "export/pftrace/file.h"

/* For names of our own. `field` is any whose value is a varint. */
static inline void pftrace_annotate(byte_vec *out, const char *name, unsigned field, uint64_t value)
{
    size_t annotation = pb_open(out, TRACK_EVENT_ANNOTATION);

    pb_bytes(out, ANNOTATION_NAME, name, strlen(name));
    pb_number(out, field, value);
    pb_close(out, annotation);
}

void pftrace_annotate_text(byte_vec *out, const char *name, const char *text);
void pftrace_annotate_real(byte_vec *out, const char *name, double value);
void pftrace_annotate_arguments(byte_vec *out, const struct argument *arguments, size_t count);
/* The program's arguments, and each amount under its label's name. */
void pftrace_annotate_extras(byte_vec *out, const struct run *run, const struct extras *extras);
