/*
 * A tiny function or region is entered very often. Its calls are counted, but timing them costs
 * more than they do, so samples outside Sonde's code give the gain where there are any.
 */
#include "analysis/findings/blame.h"
#include "base/clock.h"
#include "base/text.h"

#define LEAST_CALLS 10000
#define SMALL_NS 500
#define SMALL_PYTHON_NS 2000
/* Each takes a pass over the stacks, and the regions come with the most time first. */
#define MOST_EXAMINED 64

static uint64_t net_ns(const struct region_total *region)
{
    return region->total_ns - probe_ns_within(region->probe_ns, region->total_ns);
}

static bool is_frequent_and_small(const struct region_total *region)
{
    const struct label *label = region->label;
    bool is_function = label_is_probed(label) && label->site->kind == PROBE_SITE_FUNCTION;

    if (!is_function && label->category != CATEGORY_PYTHON && label->category != CATEGORY_USER)
        return false;
    if (region->calls < (label_is_switched_off(label) ? 1 : LEAST_CALLS))
        return false;
    return net_ns(region) / region->calls <=
           (label->category == CATEGORY_PYTHON ? SMALL_PYTHON_NS : SMALL_NS);
}

/* `told` marks the samples of earlier findings: a tiny function inside another is not news. */
static uint64_t gain_of(const struct blame *blame, const struct region_total *region,
                        const struct extent *extent, const bool *told)
{
    const struct profile *profile = blame->profile;
    uint64_t gain_ns = 0;

    if (!profile->health.samples) {
        /* Only probes know their own cost. Self time keeps nested functions apart. */
        uint64_t ns = region->self_ns - probe_ns_within(region->probe_self_ns, region->self_ns);

        return label_is_probed(region->label)
                   ? (uint64_t)((double)MIN(ns, 1ULL << 62) * blame_critical_part(blame, extent))
                   : 0;
    }
    for (size_t i = 0; i < profile->region_paths.samples.count; i++)
        if (extent->has[i] && !told[i])
            gain_ns += blame_gain_of(blame, &profile->region_paths.samples.items[i]);
    return label_is_switched_off(region->label) ? gain_ns : MIN(gain_ns, region->total_ns);
}

static void describe(struct finding *finding, const struct profile *profile,
                     const struct region_total *region)
{
    bool is_off = label_is_switched_off(region->label);
    bool is_region = region->label->category == CATEGORY_USER;
    double mean_s = seconds_of_ns(net_ns(region)) / (double)region->calls;
    char *subject = finding_subject_text(finding);

    finding->text =
        must_format("%s is %s %s%s times for about %s each; %s", subject,
                    is_region ? "entered" : "called", is_off ? "at least " : "",
                    text_of_count(region->calls).text, text_of_duration(fmax(mean_s, 1e-9)).text,
                    is_region ? "do more in each" : "inline it, or do more in each call");
    vec_push(&finding->evidence,
             (struct evidence){is_off ? "least_calls" : "calls", (double)region->calls});
    vec_push(&finding->evidence, (struct evidence){"mean_s", mean_s});
    if (!is_region && profile->health.samples)
        finding_suggest_view(finding, profile, "bottom-up", finding->subject, "its callers");
    free(subject);
}

void find_frequent_small_calls(finding_vec *findings, const struct profile *profile)
{
    size_t count = profile->region_paths.samples.count, examined = 0;
    bool *told = must_calloc(count + 1, sizeof(bool));
    struct blame blame = {0};

    vec_each (region, &profile->regions) {
        if (!is_frequent_and_small(region) || examined++ >= MOST_EXAMINED)
            continue;
        if (!blame.profile)
            blame = blame_build(profile);

        struct finding finding =
            finding_about_label(profile, "frequent_small_calls", region->label);
        /* Much of what a call costs shows in its caller. */
        finding.has_calling_lines = true;

        struct extent extent = blame_extent(&blame, &finding);
        uint64_t gain_ns = gain_of(&blame, region, &extent, told);
        finding.gain_ns = MIN(gain_ns, findings_wall_ns(profile));
        for (size_t i = 0; finding_is_worth_telling(profile, finding.gain_ns) && i < count; i++)
            told[i] |= extent.has[i];
        describe(&finding, profile, region);
        findings_add(findings, profile, finding);
        free(extent.has);
    }
    blame_free(&blame);
    free(told);
}
