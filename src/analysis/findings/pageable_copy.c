#include "analysis/findings/findings.h"

void find_pageable_copy(finding_vec *findings, const struct profile *profile)
{
    (void)findings;
    (void)profile;
}
