/* Gives each probe's site a label of its own, and finds the timed function at a sampled address. */
#pragma once

#include "analysis/run.h"

/* The timed functions of one part. A zeroed one is empty. */
struct site_index {
    struct map latest; /* by module and name: a label */
    id_vec earlier;    /* by label: another with that module and name */
};

/* `named` is the label that has the site's name. Gives the site's own, the same in every part. */
uint32_t sites_add(struct run *run, struct site_index *index, uint32_t named, struct site site);
/* The label of the timed function with that symbol, or 0. A cold part belongs to its function. */
uint32_t sites_find(const struct run *run, const struct site_index *index, const char *module,
                    const char *symbol, uint64_t address);
void site_index_free(struct site_index *index);
