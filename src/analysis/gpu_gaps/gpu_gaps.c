#include "analysis/gpu_gaps/gpu_gaps.h"

#include "analysis/profile.h"

void gpu_gaps_build(struct gpu_gaps *gaps, const struct profile *profile,
                    const struct selection *selection)
{
    (void)selection;
    vec_each (gpu, &profile->gpu.gpus)
        gaps->idle_ns += profile->wall_ns - MIN(gpu->busy_ns, profile->wall_ns);
}

void gpu_gaps_free(struct gpu_gaps *gaps)
{
    *gaps = (struct gpu_gaps){0};
}
