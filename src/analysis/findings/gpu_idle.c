#include "analysis/findings/findings.h"

void find_gpu_idle(finding_vec *findings, const struct profile *profile)
{
    (void)findings;
    (void)profile;
}
