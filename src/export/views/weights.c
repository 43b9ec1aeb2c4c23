/* Adds up the samples of each stack, which is all that a view needs of the events. */
#include "analysis/profile_builder.h"
#include "analysis/team.h"
#include "export/views/views.h"

struct scales {
    struct stack_weight *weights;
    uint64_t truncated;
};

static void add_samples(struct scales *scales, uint32_t stack, uint32_t flags, uint64_t count,
                        uint64_t ns)
{
    struct stack_weight *weight = &scales->weights[stack];

    weight->ns += ns;
    weight->wait_ns += flags & SAMPLE_WAITING ? ns : 0;
    weight->samples += count;
    scales->truncated += flags & SAMPLE_TRUNCATED ? count : 0;
}

static void on_sample(void *context, const struct sample *sample)
{
    add_samples(context, sample->stack, sample->flags, 1, sample->weight_ns);
}

static void on_folded_samples(void *context, const struct folded_samples *samples)
{
    if (!samples->label)
        add_samples(context, samples->stack, samples->flags, samples->weights.count,
                    (uint64_t)samples->weights.sum);
}

struct stack_weight *view_weigh(struct profile *profile, struct run *run,
                                const struct selection *selection)
{
    static const struct visitor visitor = {.sample = on_sample,
                                           .folded_samples = on_folded_samples};
    struct scales scales = {must_calloc(run->stacks.count, sizeof(struct stack_weight)), 0};

    replay(run, selection, &visitor, &scales, "reading the samples");
    team_sum((uint64_t *)scales.weights,
             run->stacks.count * (sizeof(struct stack_weight) / sizeof(uint64_t)));
    team_sum(&scales.truncated, 1);
    *profile = (struct profile){run, .health.stacks_truncated = scales.truncated};
    for (size_t id = 0; id < run->stacks.count; id++) {
        profile->sampled_cpu_ns += scales.weights[id].ns - scales.weights[id].wait_ns;
        profile->waited_ns += scales.weights[id].wait_ns;
        profile->health.samples += scales.weights[id].samples;
    }
    profile_total_usage(profile);
    health_assess(&profile->health, run, profile_cpu_ns(profile), profile->sampled_cpu_ns);
    return scales.weights;
}
