/*
 * The calls of a function or a region vary widely, and the regions around them explain it. The
 * gain is what the slow context would save at the pace of the others.
 */
#include "analysis/findings/blame.h"
#include "base/clock.h"
#include "base/hash.h"
#include "base/text.h"

#define LEAST_CALLS 3 /* in the slow context, and outside it */
#define LEAST_RATIO 2
/* The standard deviation over the mean, and the part of the variance that contexts explain. */
#define LEAST_VARIATION 0.3
#define LEAST_EXPLAINED 0.5
/* In standard errors, so that one stalled call does not make its context slow. */
#define LEAST_LEAD 4
#define MOST_DEPTH 4

/* Calls that have the same few regions around them. */
struct context {
    uint32_t path; /* one of them */
    uint64_t calls, told_ns;
    struct moments times;
};

struct verdict {
    struct context slow, all;
    double other_mean_ns, excess_ns, explained;
    size_t depth; /* 0 if no context is slow */
};

struct inquiry {
    const struct profile *profile;
    const struct region_path *paths;
    uint32_t *firsts, *nexts; /* the paths that end in each label, as lists */
    bool *is_told;            /* by label */
};

static double mean_ns(const struct context *context)
{
    return (double)context->times.sum / (double)context->calls;
}

static double spread(const struct context *context)
{
    return moments_spread(&context->times, context->calls);
}

static void add_path(const struct inquiry *inquiry, struct context *context, uint32_t id)
{
    const struct region_path *path = &inquiry->paths[id];
    uint32_t around = path->parent;

    while (around && !inquiry->is_told[inquiry->paths[around].label])
        around = inquiry->paths[around].parent;
    context->path = id;
    context->calls += path->calls;
    context->told_ns += around ? path->total_ns : 0;
    moments_merge(&context->times, (struct moments){path->total_ns, path->squares});
}

/* Only one thread of an OpenMP team has the regions around the team, so those are no context. */
static uint32_t next_around(const struct inquiry *inquiry, uint32_t path)
{
    const struct label *label = &inquiry->profile->run->labels.items[inquiry->paths[path].label];

    return text_starts_with(label->name, "ompt_implicit_task") ? 0 : inquiry->paths[path].parent;
}

static uint64_t key_of(const struct inquiry *inquiry, uint32_t path, size_t depth)
{
    uint64_t key = 0;

    for (size_t i = 0; i < depth && (path = next_around(inquiry, path)); i++)
        key = hash_word(key + inquiry->paths[path].label + 1);
    return key;
}

static void consider(struct verdict *verdict, const struct context *context, size_t depth)
{
    uint64_t other_calls = verdict->all.calls - context->calls;

    if (context->calls < LEAST_CALLS || other_calls < LEAST_CALLS)
        return;

    double calls = (double)context->calls;
    double other_ns = (double)(verdict->all.times.sum - context->times.sum) / (double)other_calls;
    double lead_ns = mean_ns(context) - other_ns;
    if (mean_ns(context) < LEAST_RATIO * other_ns || lead_ns * calls <= verdict->excess_ns ||
        lead_ns < LEAST_LEAD * sqrt(spread(context) / (calls - 1) / calls))
        return;
    verdict->slow = *context;
    verdict->other_mean_ns = other_ns;
    verdict->excess_ns = lead_ns * calls;
    verdict->depth = depth;
}

static struct verdict judge(const struct inquiry *inquiry, uint32_t label, size_t depth)
{
    VEC(struct context) contexts = {0};
    struct verdict verdict = {0};
    struct map links = {0};
    double within = 0;

    for (uint32_t id = inquiry->firsts[label]; id; id = inquiry->nexts[id]) {
        uint64_t key = key_of(inquiry, id, depth);

        if (!map_get(&links, key))
            map_put(&links, key, 1 + (uint32_t)vec_push(&contexts, (struct context){0}));
        add_path(inquiry, vec_at(&contexts, map_get(&links, key) - 1), id);
        add_path(inquiry, &verdict.all, id);
    }
    vec_each (context, &contexts)
        within += spread(context);

    double all = spread(&verdict.all);
    if (all > 0 && sqrt(all / (double)verdict.all.calls) >= LEAST_VARIATION * mean_ns(&verdict.all))
        verdict.explained = 1 - within / all;
    vec_each (context, &contexts)
        if (verdict.explained >= LEAST_EXPLAINED)
            consider(&verdict, context, depth);
    vec_free(&contexts);
    map_free(&links);
    return verdict;
}

/* "under refine > solve", the outermost first. Allocated. */
static char *context_text(const struct inquiry *inquiry, const struct verdict *verdict)
{
    const struct label *labels = inquiry->profile->run->labels.items;
    uint32_t path = verdict->slow.path;
    char *chain = NULL;

    for (size_t i = 0; i < verdict->depth && (path = next_around(inquiry, path)); i++) {
        char *inner = chain;

        chain = must_format("%s%s%s", labels[inquiry->paths[path].label].name, inner ? " > " : "",
                            inner ? inner : "");
        free(inner);
    }

    char *text = chain ? must_format("under %s", chain) : must_strdup("outside all regions");
    free(chain);
    return text;
}

static struct finding describe(const struct inquiry *inquiry, const struct label *label,
                               const struct verdict *verdict)
{
    const struct profile *profile = inquiry->profile;
    struct finding finding = finding_about_label(profile, "context_variance", label);
    char *subject = finding_subject_text(&finding), *context = context_text(inquiry, verdict);
    double slow_s = mean_ns(&verdict->slow) / 1e9, other_s = verdict->other_mean_ns / 1e9;
    double stddev_s = sqrt(spread(&verdict->all) / (double)verdict->all.calls) / 1e9;

    finding.text =
        must_format("%s takes %s a call %s, and %s elsewhere; specialise it", subject,
                    text_of_duration(slow_s).text, context, text_of_duration(other_s).text);
    vec_push(&finding.evidence, (struct evidence){"slow_calls", (double)verdict->slow.calls});
    vec_push(&finding.evidence, (struct evidence){"slow_mean_s", slow_s});
    vec_push(&finding.evidence, (struct evidence){"other_mean_s", other_s});
    vec_push(&finding.evidence, (struct evidence){"stddev_s", stddev_s});
    vec_push(&finding.evidence, (struct evidence){"explained_share", verdict->explained});
    if (label->category != CATEGORY_USER && profile->health.samples)
        finding_suggest_view(&finding, profile, "bottom-up", label->name, "its callers");
    free(subject);
    free(context);
    return finding;
}

/* Calls of MPI, locks and GPUs vary with what they wait for, which other rules explain. */
static bool is_work(const struct label *label)
{
    return label->category == CATEGORY_USER || label->category == CATEGORY_PYTHON ||
           label->category == CATEGORY_KOKKOS ||
           (label->category == CATEGORY_HOST && !label_is_switched_off(label));
}

void find_context_variance(finding_vec *findings, const struct profile *profile)
{
    const struct run *run = profile->run;
    size_t path_count = profile->region_paths.paths.count;
    struct inquiry inquiry = {profile, profile->region_paths.paths.items,
                              must_calloc(run->labels.count, sizeof(uint32_t)),
                              must_calloc(path_count, sizeof(uint32_t)),
                              must_calloc(run->labels.count, sizeof(bool))};
    struct blame blame = {0};

    for (uint32_t id = 1; id < path_count; id++) {
        if (inquiry.paths[id].calls && !inquiry.paths[id].is_recursive) {
            inquiry.nexts[id] = inquiry.firsts[inquiry.paths[id].label];
            inquiry.firsts[inquiry.paths[id].label] = id;
        }
    }
    /* Callers come first, and what is slow only inside one that was told is the same time. */
    vec_each (region, &profile->regions) {
        uint32_t label = (uint32_t)(region->label - run->labels.items);
        struct verdict verdict = {0};

        if (!is_work(region->label) || !finding_is_worth_telling(profile, region->total_ns))
            continue;
        for (size_t depth = 1; depth <= MOST_DEPTH && !verdict.depth; depth++)
            verdict = judge(&inquiry, label, depth);
        if (!verdict.depth || verdict.slow.told_ns > verdict.slow.times.sum / 2)
            continue;
        if (!blame.profile)
            blame = blame_build(profile);

        struct finding finding = describe(&inquiry, region->label, &verdict);
        struct extent extent = blame_extent(&blame, &finding);
        double unprobed = fmax(1 - region->probe_ns / (double)region->total_ns, 0);
        double gain_ns = verdict.excess_ns * unprobed * blame_critical_part(&blame, &extent);
        finding.gain_ns = (uint64_t)fmin(gain_ns, (double)findings_wall_ns(profile));
        inquiry.is_told[label] = finding_is_worth_telling(profile, finding.gain_ns);
        findings_add(findings, profile, finding);
        free(extent.has);
    }
    blame_free(&blame);
    free(inquiry.firsts);
    free(inquiry.nexts);
    free(inquiry.is_told);
}
