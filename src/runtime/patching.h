/* Puts a plan into a loaded module, and takes its patches out again. */
#pragma once

#include "format/probes.h"
#include "format/wire.h"
#include "runtime/unwind/modules.h"

struct patching {
    struct segments segments;
    const struct wire_plan *plan;
    const struct probe_header *image;
};

/* Checks the module's code and maps the image. After a failure there is nothing to release. */
enum wire_outcome patching_prepare(struct patching *patching, const struct wire_answer *answer);
/* While none of the module's code runs. Leaves out the functions whose words are all 0. */
enum wire_outcome patching_apply(const struct patching *patching);
/* Undoes the patches of the functions whose words are all 0, if the code may be changed. */
void patching_undo_silent(const struct patching *patching);
/* False if the code is as in its file again, because the module has been loaded anew. */
bool patching_is_in_place(const struct patching *patching);
void patching_release(struct patching *patching);

static inline struct probe_data *patching_data(const struct probe_header *image)
{
    return (struct probe_data *)((uintptr_t)image + image->data_offset);
}
