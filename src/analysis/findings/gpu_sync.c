#include "analysis/findings/findings.h"

void find_gpu_sync(finding_vec *findings, const struct profile *profile)
{
    (void)findings;
    (void)profile;
}
