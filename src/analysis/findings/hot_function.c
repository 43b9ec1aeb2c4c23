#include "analysis/findings/findings.h"

void find_hot_function(finding_vec *findings, const struct profile *profile)
{
    (void)findings;
    (void)profile;
}
