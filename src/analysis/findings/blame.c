#include "analysis/findings/blame.h"

/* Fewer samples than this say nothing of where a region lies. */
#define LEAST_SAMPLES 10

static uint32_t leaf_of(const struct run *run, uint32_t stack)
{
    return run->paths.items[run->stacks.items[stack].path].function;
}

uint32_t blame_function(const struct blame *blame, uint32_t owner)
{
    const struct run *run = blame->profile->run;

    return run->paths.items[run->stacks.items[owner].own_path].function;
}

static struct charge charge_of(const struct blame *blame, const enum code_kind *kinds, uint32_t id)
{
    const struct run *run = blame->profile->run;
    const struct stack *stack = &run->stacks.items[id];
    struct charge charge = blame->charges[stack->caller];
    uint32_t function = stack->own_path ? blame_function(blame, id) : leaf_of(run, id);
    enum code_kind kind = kinds[function];

    /* An instance of a system header's template is in the user's module, but not theirs. */
    if (!stack->own_path && kind <= CODE_OWN)
        kind = CODE_RUNTIME;
    if (kind > CODE_OWN) {
        charge.state = charge.state == CODE_OUT_OF_REACH ? charge.state : kind;
        return charge;
    }
    /* Sonde's wrappers are also around whole threads, and around calls that do work. */
    if (kind == CODE_OWN || (kind == CODE_INSTALLED && charge.state != CODE_OUT_OF_REACH))
        charge.state = CODE_RUNTIME;
    if (kind != CODE_RUNTIME && kind >= charge.kind)
        return (struct charge){id, 0, kind, charge.state, 0};
    if (!charge.callee)
        charge.callee = function;
    return charge;
}

bool blame_is_work(const struct blame *blame, uint32_t stack)
{
    const struct stack_time *time = &blame->profile->stack_times[stack];

    return blame->charges[stack].state <= CODE_OWN && time->ns > time->wait_ns;
}

/* Gains do not add up, so each owner's is found as a whole, and then shared among its stacks. */
static void set_gains(struct blame *blame)
{
    const struct profile *profile = blame->profile;
    size_t stacks = profile->run->stacks.count, functions = profile->run->functions.count;
    uint32_t *owners = must_calloc(stacks, sizeof(*owners));
    uint64_t *gains_ns = must_calloc(functions, sizeof(*gains_ns));
    double *shares_ns = must_calloc(functions, sizeof(*shares_ns));

    for (uint32_t id = 0; id < stacks; id++) {
        owners[id] =
            blame_is_work(blame, id) ? blame_function(blame, blame->charges[id].owner) : UINT32_MAX;
        if (owners[id] < functions)
            shares_ns[owners[id]] += (double)critical_share_ns(profile, id);
    }
    critical_gains(profile, owners, functions, gains_ns);
    for (uint32_t id = 0; id < stacks; id++)
        if (owners[id] < functions && shares_ns[owners[id]] > 0)
            blame->charges[id].gain_ns =
                (uint64_t)((double)MIN(gains_ns[owners[id]], profile->wall_ns) *
                           (double)critical_share_ns(profile, id) / shares_ns[owners[id]]);
    free(owners);
    free(gains_ns);
    free(shares_ns);
}

struct blame blame_without_gains(const struct profile *profile)
{
    const struct run *run = profile->run;
    struct blame blame = {profile, must_calloc(run->stacks.count, sizeof(struct charge))};
    enum code_kind *kinds = code_kinds_of(run);

    for (uint32_t id = 1; id < run->stacks.count; id++)
        blame.charges[id] = charge_of(&blame, kinds, id);
    free(kinds);
    return blame;
}

struct blame blame_build(const struct profile *profile)
{
    struct blame blame = blame_without_gains(profile);

    set_gains(&blame);
    return blame;
}

void blame_free(struct blame *blame)
{
    free(blame->charges);
}

uint64_t blame_gain_of(const struct blame *blame, const struct path_samples *samples)
{
    uint64_t all_ns = MAX(blame->profile->stack_times[samples->stack].ns, 1);

    return (uint64_t)((double)blame->charges[samples->stack].gain_ns *
                      fmin((double)samples->ns / (double)all_ns, 1));
}

static bool is_subject(const struct run *run, uint32_t path, const struct finding *finding)
{
    return !strcmp(run->functions.items[run->paths.items[path].function].name, finding->subject);
}

static void add_calling_lines(bool *is_inside, const struct run *run, const struct finding *finding)
{
    struct map lines = {0};

    vec_each (stack, &run->stacks) {
        const struct stack *caller = &run->stacks.items[stack->caller];

        if (caller->line && is_inside[stack - run->stacks.items] && !is_inside[stack->caller] &&
            is_subject(run, stack->path, finding))
            map_put(&lines, map_pair(caller->path, caller->line), 1);
    }
    vec_each (stack, &run->stacks)
        if (map_get(&lines, map_pair(stack->path, stack->line)))
            is_inside[stack - run->stacks.items] = true;
    map_free(&lines);
}

/* By stack. Allocated. */
static bool *stacks_inside(const struct run *run, const struct finding *finding)
{
    bool *paths = must_calloc(run->paths.count, sizeof(bool));
    bool *stacks = must_calloc(run->stacks.count, sizeof(bool));

    for (uint32_t id = 1; id < run->paths.count; id++)
        paths[id] = paths[run->paths.items[id].caller] || is_subject(run, id, finding);
    for (size_t id = 1; id < run->stacks.count; id++) {
        const struct stack *stack = &run->stacks.items[id];

        stacks[id] =
            paths[stack->path] || stacks[stack->caller] ||
            (finding->line && stack->line == finding->line && stack->file == finding->file);
    }
    if (finding->has_calling_lines)
        add_calling_lines(stacks, run, finding);
    free(paths);
    return stacks;
}

struct extent blame_extent(const struct blame *blame, const struct finding *finding)
{
    const struct run *run = blame->profile->run;
    const struct region_paths *regions = &blame->profile->region_paths;
    struct extent extent = {.has = must_calloc(regions->samples.count + 1, sizeof(bool))};
    bool *stacks = stacks_inside(run, finding);
    bool *paths = must_calloc(regions->paths.count, sizeof(bool));

    for (size_t id = 1; id < regions->paths.count; id++) {
        const struct region_path *path = &regions->paths.items[id];
        const struct label *label = &run->labels.items[path->label];
        /* The stack is exact about these, while their regions end at a probe. */
        bool shows_in_stack = label->site && label->site->kind == PROBE_SITE_FUNCTION;

        paths[id] =
            paths[path->parent] || (!shows_in_stack && !strcmp(label->name, finding->subject));
    }
    vec_each (samples, &regions->samples) {
        if (!stacks[samples->stack] && !paths[samples->path])
            continue;
        extent.has[samples - regions->samples.items] = true;
        if (!blame_is_work(blame, samples->stack))
            continue;
        extent.samples += samples->count;
        extent.work_ns += samples->ns;
        extent.gain_ns += blame_gain_of(blame, samples);
    }
    free(stacks);
    free(paths);
    return extent;
}

double blame_critical_part(const struct blame *blame, const struct extent *extent)
{
    const struct profile *profile = blame->profile;
    uint64_t outermost_ns = 0;

    if (extent->samples >= LEAST_SAMPLES && extent->work_ns)
        return fmin((double)extent->gain_ns / (double)extent->work_ns, 1);
    /* Without samples, all threads are taken to matter alike. */
    vec_each (path, &profile->region_paths.paths)
        outermost_ns += path->parent ? 0 : path->total_ns;

    uint64_t busy_ns = MAX(outermost_ns, findings_busy_ns(profile));
    return (double)profile->wall_ns / (double)MAX(busy_ns, 1);
}

struct finding finding_about_label(const struct profile *profile, const char *kind,
                                   const struct label *label)
{
    struct finding finding = {kind, .subject = must_strdup(label->name)};

    if (label->site && label->site->line) {
        finding.file = label->site->file;
        finding.line = label->site->line;
        return finding;
    }
    vec_each (total, &profile->functions) {
        if (total->hottest && !strcmp(total->function->name, label->name)) {
            finding.file = total->hottest->file;
            finding.line = total->hottest->line;
            break;
        }
    }
    return finding;
}
