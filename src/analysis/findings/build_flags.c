#include "analysis/findings/findings.h"

void find_build_flags(finding_vec *findings, const struct profile *profile)
{
    (void)findings;
    (void)profile;
}
