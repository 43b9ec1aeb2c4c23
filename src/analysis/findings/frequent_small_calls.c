#include "analysis/findings/findings.h"

void find_frequent_small_calls(finding_vec *findings, const struct profile *profile)
{
    (void)findings;
    (void)profile;
}
