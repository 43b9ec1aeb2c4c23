#include "analysis/findings/findings.h"

void find_context_variance(finding_vec *findings, const struct profile *profile)
{
    (void)findings;
    (void)profile;
}
