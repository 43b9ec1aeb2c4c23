/* Turns a draft's doors, islands and repointed branches into patches, and says which can be undone.
 */
#pragma once

#include "binary/patch/draft.h"
#include "binary/patch/plan.h"

/* After the stub has been written. */
void patches_add(struct plan *plan, const struct draft *draft, uint32_t first_site);
