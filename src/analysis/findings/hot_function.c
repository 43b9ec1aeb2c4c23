/*
 * A function stands out on the critical path. The time of libraries that it calls is its own,
 * since it is what the user can change.
 */
#include "analysis/findings/blame.h"
#include "base/clock.h"
#include "base/hash.h"
#include "base/text.h"

#define LEAST_SHARE 0.1
#define LEAST_SAMPLES 30
/* A profile is flat unless a function has this many times the time of the one after the top few. */
#define MOST_HOT 3
#define LEAST_LEAD 2
/* Another finding takes its place with this part of its gain: about it, or about its caller. */
#define SAME_SUBJECT_PART 10
#define CALLER_PART 4
/* A callee with less than this part of the time is not named. */
#define NAMED_CALLEE_PART 4

struct suspect {
    uint32_t function;
    uint64_t gain_ns, own_ns, samples;
};

/* The largest of several sums. */
struct contest {
    struct map links;
    VEC(uint64_t) sums;
    uint32_t stack; /* one that added to it */
    uint64_t ns;
};

static void contest_add(struct contest *contest, uint64_t key, uint32_t stack, uint64_t ns)
{
    if (!map_get(&contest->links, key))
        map_put(&contest->links, key, 1 + (uint32_t)vec_push(&contest->sums, 0));

    uint64_t sum = *vec_at(&contest->sums, map_get(&contest->links, key) - 1) += ns;
    if (sum > contest->ns) {
        contest->ns = sum;
        contest->stack = stack;
    }
}

static void contest_end(struct contest *contest)
{
    map_free(&contest->links);
    vec_free(&contest->sums);
}

static bool is_charged_to(const struct blame *blame, uint32_t stack, uint32_t function)
{
    const struct charge *charge = &blame->charges[stack];

    return charge->owner && charge->gain_ns && blame_function(blame, charge->owner) == function;
}

/* Where a suspect's time goes: its line, the call that it makes, and the innermost function. */
struct breakdown {
    struct contest line, callee, leaf;
};

static struct breakdown break_down(const struct blame *blame, uint32_t function)
{
    const struct run *run = blame->profile->run;
    struct breakdown parts = {0};

    for (uint32_t id = 1; id < run->stacks.count; id++) {
        const struct charge *charge = &blame->charges[id];
        const struct stack *owner = &run->stacks.items[charge->owner];

        if (!is_charged_to(blame, id, function))
            continue;
        contest_add(&parts.line, hash_word((uintptr_t)owner->own_file) + owner->own_line,
                    charge->owner, charge->gain_ns);
        if (!charge->callee)
            continue;
        contest_add(&parts.callee, charge->callee, id, charge->gain_ns);
        contest_add(&parts.leaf, run->paths.items[run->stacks.items[id].path].function, id,
                    charge->gain_ns);
    }
    contest_end(&parts.line);
    contest_end(&parts.callee);
    contest_end(&parts.leaf);
    return parts;
}

static bool is_mostly_inside(const struct blame *blame, const struct finding *other,
                             const struct suspect *suspect)
{
    const struct region_paths *paths = &blame->profile->region_paths;
    struct extent extent = blame_extent(blame, other);
    uint64_t inside_ns = 0;

    vec_each (samples, &paths->samples)
        if (extent.has[samples - paths->samples.items] &&
            is_charged_to(blame, samples->stack, suspect->function))
            inside_ns += blame_gain_of(blame, samples);
    free(extent.has);
    return inside_ns > suspect->gain_ns / 2;
}

/* Where a lock is let go is not recorded. It is taken to guard the next line that was sampled. */
static bool is_under_lock(const struct blame *blame, const struct finding *lock,
                          const struct suspect *suspect)
{
    struct finding taking = {.subject = "", .file = lock->file, .line = lock->line};
    struct finding guarded = {.subject = "", .file = lock->file, .line = UINT32_MAX};

    vec_each (stack, &blame->profile->run->stacks)
        if (stack->file == lock->file && stack->line > lock->line)
            guarded.line = MIN(guarded.line, stack->line);
    return is_mostly_inside(blame, &taking, suspect) || is_mostly_inside(blame, &guarded, suspect);
}

static bool explains(const struct blame *blame, const struct finding *other,
                     const struct suspect *suspect)
{
    const struct profile *profile = blame->profile;

    if (!strcmp(other->kind, "build_flags") || !strcmp(other->kind, "hot_function"))
        return false;
    if (!strcmp(other->subject, profile->run->functions.items[suspect->function].name))
        return other->gain_ns >= suspect->gain_ns / SAME_SUBJECT_PART;
    if (other->gain_ns < suspect->gain_ns / CALLER_PART)
        return false;
    if (other->line && !strcmp(other->kind, "lock_contention"))
        return is_under_lock(blame, other, suspect);
    return is_mostly_inside(blame, other, suspect);
}

/* The code that keeps a GPU waiting, or that its workers run, is told by the rules for GPUs. */
static bool is_told_of_gpu(const struct profile *profile, const struct suspect *suspect)
{
    const struct function *function = &profile->run->functions.items[suspect->function];

    vec_each (row, &profile->gpu_gaps.rows)
        if ((row->cause == IDLE_CPU || row->cause == IDLE_WORKERS || row->cause == IDLE_LAUNCHES) &&
            (row->place.function == function || row->worker.function == function) &&
            finding_is_worth_telling(profile, row->gain_ns) &&
            row->gain_ns >= suspect->gain_ns / SAME_SUBJECT_PART)
            return true;
    return false;
}

/* Of a function that has no symbol, and is named by its module and address. */
static bool is_nameless(const struct function *function)
{
    return strstr(function->name, "+0x");
}

static char *callee_text(const struct blame *blame, const struct suspect *suspect,
                         const struct contest *callee)
{
    if (callee->ns < suspect->gain_ns / NAMED_CALLEE_PART)
        return must_strdup("");

    const struct function *function =
        &blame->profile->run->functions.items[blame->charges[callee->stack].callee];
    double percent = 100 * (double)callee->ns / (double)suspect->gain_ns;
    if (!*function->module || is_nameless(function))
        return must_format(", %.0f%% of that in %s", percent,
                           *function->module ? basename(function->module) : function->name);
    return must_format(", %.0f%% of that in %s of %s", percent, function->name,
                       basename(function->module));
}

static void suggest(struct finding *finding, const struct profile *profile,
                    const struct suspect *suspect, const struct stack *place)
{
    const struct run *run = profile->run;
    const struct function *function = &run->functions.items[suspect->function];
    bool is_inlined =
        run->paths.items[place->own_path].caller != run->stacks.items[place->caller].path;

    if (suspect->own_ns < suspect->gain_ns / 2)
        finding_suggest_view(finding, profile, "top-down", function->name, "what it calls");
    else if (!function->is_python && !is_inlined && !place->site && !is_nameless(function))
        finding_suggest_timing(finding, profile);
    else if (finding->line)
        finding_suggest_view(finding, profile, "lines", function->name, "its lines");
    else
        finding_suggest_view(finding, profile, "bottom-up", function->name, "its callers");
}

static void accuse(finding_vec *findings, const struct blame *blame, const struct suspect *suspect)
{
    const struct profile *profile = blame->profile;
    const struct run *run = profile->run;
    uint64_t wall_ns = findings_wall_ns(profile), most_ns = wall_ns;

    if (is_told_of_gpu(profile, suspect))
        return;
    vec_each (other, findings) {
        if (explains(blame, other, suspect))
            return;
        if (!strcmp(other->kind, "oversubscription"))
            most_ns -= MIN(other->gain_ns, most_ns);
    }

    struct breakdown parts = break_down(blame, suspect->function);
    /* One call that sets a whole framework going is no hot spot, if nothing in there is. */
    if ((double)(suspect->own_ns + parts.leaf.ns) < LEAST_SHARE * (double)suspect->gain_ns)
        return;

    const struct stack *place = &run->stacks.items[parts.line.stack];
    struct finding finding = {"hot_function",
                              must_strdup(run->functions.items[suspect->function].name),
                              place->own_line ? place->own_file : NULL, place->own_line,
                              .gain_ns = MIN(suspect->gain_ns, most_ns)};
    double share = (double)finding.gain_ns / (double)wall_ns;
    char *subject = finding_subject_text(&finding);
    char *callee = callee_text(blame, suspect, &parts.callee);

    finding.text = must_format("%s takes %.0f%% of the run%s", subject, 100 * share, callee);
    vec_push(&finding.evidence, (struct evidence){"share_of_wall", share});
    vec_push(&finding.evidence, (struct evidence){"samples", (double)suspect->samples});
    vec_push(&finding.evidence,
             (struct evidence){"library_s", seconds_of_ns(suspect->gain_ns - suspect->own_ns)});
    if (finding.line)
        vec_push(&finding.evidence, (struct evidence){"line_s", seconds_of_ns(parts.line.ns)});
    suggest(&finding, profile, suspect, place);
    findings_add(findings, profile, finding);
    free(subject);
    free(callee);
}

static int compare_suspects(const void *left, const void *right)
{
    const struct suspect *a = left, *b = right;

    return a->gain_ns != b->gain_ns ? COMPARE(b->gain_ns, a->gain_ns)
                                    : COMPARE(a->function, b->function);
}

void find_hot_function(finding_vec *findings, const struct profile *profile)
{
    if (profile->health.samples < LEAST_SAMPLES || !profile->wall_ns)
        return;

    struct blame blame = blame_build(profile);
    VEC(struct suspect) suspects = {0};
    for (uint32_t id = 1; id < profile->run->stacks.count; id++) {
        const struct charge *charge = &blame.charges[id];

        if (!charge->owner || !charge->gain_ns)
            continue;

        struct suspect *suspect = vec_at(&suspects, blame_function(&blame, charge->owner));
        suspect->function = blame_function(&blame, charge->owner);
        suspect->gain_ns += charge->gain_ns;
        suspect->own_ns += charge->callee ? 0 : charge->gain_ns;
        suspect->samples += profile->stack_times[id].samples;
    }
    vec_sort(&suspects, compare_suspects);

    uint64_t ordinary_ns = vec_at(&suspects, MOST_HOT)->gain_ns;
    for (size_t i = 0; i < MOST_HOT; i++) {
        const struct suspect *suspect = vec_at(&suspects, i);

        if (suspect->samples >= LEAST_SAMPLES && suspect->gain_ns >= LEAST_LEAD * ordinary_ns &&
            (double)suspect->gain_ns >= LEAST_SHARE * (double)findings_wall_ns(profile))
            accuse(findings, &blame, suspect);
    }
    vec_free(&suspects);
    blame_free(&blame);
}
