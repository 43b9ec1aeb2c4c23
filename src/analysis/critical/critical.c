#include "analysis/critical/critical.h"

#include "analysis/profile.h"

static void on_sample(void *context, const struct sample *sample)
{
    ((struct critical_path *)context)->stack_ns[sample->stack] += sample->weight_ns;
}

void critical_build(struct critical_path *path, const struct profile *profile,
                    const struct selection *selection)
{
    path->stack_ns = must_calloc(profile->run->stacks.count, sizeof(uint64_t));
    replay(profile->run, selection, &(struct visitor){.sample = on_sample}, path,
           "following the critical path");
}

void critical_free(struct critical_path *path)
{
    free(path->stack_ns);
}

uint64_t critical_gain_ns(const struct profile *profile, const struct function *function)
{
    vec_each (total, &profile->functions)
        if (total->function == function)
            return MIN(total->self_ns - total->wait_ns, profile->wall_ns);
    return 0;
}

uint64_t critical_share_ns(const struct profile *profile, uint32_t stack)
{
    return profile->critical.stack_ns[stack];
}
