/* What a label is in OTF2's terms. The recording has only its category and its name. */
#pragma once

#include "analysis/run.h"
#include "export/otf2/library.h"

struct otf2_role {
    OTF2_Paradigm paradigm;
    OTF2_RegionRole role;
    OTF2_CollectiveOp operation; /* if it turns out to be a collective */
    bool is_blocking;            /* its exchanges begin and end in the one call */
};

struct otf2_role otf2_role_of(const struct run *run, const struct label *label);
