/*
 * Code of the user's that takes real time was built without optimisation, or without debug info.
 * What a compiler would make of it cannot be known, so the first gains at most all its time. The
 * second gains no time at all, and comes last.
 */
#include "analysis/findings/blame.h"
#include "base/clock.h"

#define LEAST_SHARE 0.1
#define LEAST_SAMPLES 30

/* The code of one module that was built in one way. */
struct portion {
    const char *module;
    enum code_build build;
    uint64_t samples;
    uint32_t hottest; /* a stack */
};

static void tell(finding_vec *findings, const struct profile *profile,
                 const struct portion *portion, uint64_t gain_ns)
{
    const struct stack *hottest = &profile->run->stacks.items[portion->hottest];
    uint64_t ns = MIN(gain_ns, findings_wall_ns(profile));
    double share = (double)ns / (double)findings_wall_ns(profile);

    if (share < LEAST_SHARE || portion->samples < LEAST_SAMPLES)
        return;

    struct finding finding = {"build_flags", .subject = must_strdup(basename(portion->module))};
    bool is_unoptimised = portion->build == BUILD_UNOPTIMISED;
    vec_push(&finding.evidence, (struct evidence){"share_of_wall", share});
    vec_push(&finding.evidence,
             (struct evidence){is_unoptimised ? "unoptimised_s" : "without_debug_info_s",
                               seconds_of_ns(ns)});
    finding_suggest_run(&finding, profile, NULL, "a profile of the new build");
    if (!is_unoptimised) {
        finding.text = must_format("%s has no debug info for %.0f%% of the run; build it with -g "
                                   "to see lines, which costs no speed",
                                   finding.subject, 100 * share);
        vec_push(findings, finding);
        return;
    }
    if (hottest->own_line) {
        finding.file = hottest->own_file;
        finding.line = hottest->own_line;
    }

    char *subject = finding_subject_text(&finding);
    finding.gain_ns = ns;
    finding.text = must_format("%s is not optimised for %.0f%% of the run; build it with -O2%s, "
                               "which saves part of that",
                               subject, 100 * share, finding.line ? "" : " -g");
    findings_add(findings, profile, finding);
    free(subject);
}

void find_build_flags(finding_vec *findings, const struct profile *profile)
{
    const struct run *run = profile->run;
    VEC(struct portion) portions = {0};
    struct map links = {0};

    if (profile->health.samples < LEAST_SAMPLES || !profile->wall_ns)
        return;

    struct blame blame = blame_build(profile);
    uint32_t *groups = must_calloc(run->stacks.count, sizeof(*groups));
    for (uint32_t id = 0; id < run->stacks.count; id++) {
        const struct stack *stack = &run->stacks.items[id];
        const struct charge *charge = &blame.charges[id];
        const char *module = run->functions.items[run->paths.items[stack->path].function].module;

        groups[id] = UINT32_MAX;
        /* The module's instances of library templates are compiled with it, and count too. */
        if (stack->build < BUILD_UNOPTIMISED || !blame_is_work(&blame, id) ||
            charge->kind != CODE_OWN ||
            module != run->functions.items[blame_function(&blame, charge->owner)].module)
            continue;

        uint64_t key = (uintptr_t)module * BUILD_COUNT + stack->build;
        if (!map_get(&links, key))
            map_put(
                &links, key,
                1 + (uint32_t)vec_push(&portions, (struct portion){module, .build = stack->build}));

        groups[id] = map_get(&links, key) - 1;

        struct portion *portion = vec_at(&portions, groups[id]);
        portion->samples += profile->stack_times[id].samples;
        if (!portion->hottest ||
            blame.charges[charge->owner].gain_ns > blame.charges[portion->hottest].gain_ns)
            portion->hottest = charge->owner;
    }

    uint64_t *gains_ns = must_calloc(portions.count + 1, sizeof(*gains_ns));
    if (portions.count)
        critical_gains(profile, groups, portions.count, gains_ns);
    vec_each (portion, &portions)
        tell(findings, profile, portion, gains_ns[portion - portions.items]);
    free(gains_ns);
    free(groups);
    vec_free(&portions);
    map_free(&links);
    blame_free(&blame);
}
