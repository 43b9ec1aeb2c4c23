/* What the rules for late ranks and late threads share. */
#pragma once

#include "analysis/findings/findings.h"
#include "analysis/profile.h"

/* Gives who was late, as in "rank 3", allocated. It may add to the finding. */
typedef char *late_namer(struct finding *finding, const struct profile *profile,
                         const id_vec *tracks);

/* Adds a finding for each piece of code among the delays of that scope. */
void imbalance_find(finding_vec *findings, const struct profile *profile, enum scope scope,
                    const char *kind, late_namer *name_late);
